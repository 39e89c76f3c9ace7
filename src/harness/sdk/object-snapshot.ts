import { types } from 'node:util';

/** The number of properties to follow from a root. Prototypes and collections are recorded at any depth. */
const MAX_DEPTH = 1;
/** Only a constructor has a `prototype` or static state that other code reads. */
const CONSTRUCTOR_NAME = /^[$A-Z]/;

interface PropertySnapshot {
  readonly key: PropertyKey;
  readonly descriptor: PropertyDescriptor;
  readonly isAccessor: boolean;
}

/** Identifies a property that a library adds to its own prototype on first use. */
type LazyMemberTest = (descriptor: PropertyDescriptor) => boolean;

interface ObjectState {
  readonly object: Record<PropertyKey, unknown>;
  /** Set for the prototypes of a library that may extend them lazily. */
  readonly isLazyMember: LazyMemberTest | undefined;
  keys: PropertyKey[];
  /** Omits the properties that can't change. */
  properties: PropertySnapshot[];
}

type Collection = Map<unknown, unknown> | Set<unknown>;

/** `unrestorable`: a change can't be undone, such as a new property that is not configurable. */
export type RestoreResult = 'unchanged' | 'restored' | 'unrestorable';

/** Records the mutable objects near some roots, to detect and undo later changes to them. */
export class ObjectSnapshot {
  readonly #visited = new Set<unknown>([Object.prototype, Function.prototype]);
  readonly #objects: ObjectState[] = [];
  readonly #collections = new Map<Collection, [unknown, unknown][]>();
  #isLazyMember: LazyMemberTest | undefined;

  /**
   * Records `root`, the values of its properties, and their prototypes. With `isLazyMember`, no new property is deleted
   * from those prototypes, since the library would not add it again: it is either kept or unrestorable.
   */
  add(root: unknown, isLazyMember?: LazyMemberTest): void {
    this.#isLazyMember = isLazyMember;
    this.#visit(root, 0, false);
  }

  restore(): RestoreResult {
    let result: RestoreResult = 'unchanged';
    for (const state of this.#objects) {
      if (isUnchanged(state)) continue;
      const objectResult = this.#restoreObject(state);
      if (objectResult === 'unrestorable') return objectResult;
      if (objectResult === 'restored') result = objectResult;
    }
    for (const [collection, entries] of this.#collections) {
      const isMap = types.isMap(collection);
      const hasEntry = ([key, value]: [unknown, unknown]): boolean =>
        collection.has(key) && (!isMap || Object.is(collection.get(key), value));
      if (collection.size === entries.length && entries.every(hasEntry)) continue;
      collection.clear();
      for (const [key, value] of entries) isMap ? collection.set(key, value) : collection.add(key);
      result = 'restored';
    }
    return result;
  }

  #visit(value: unknown, depth: number, isPrototype: boolean): void {
    if (Object(value) !== value || this.#visited.has(value) || types.isProxy(value) || ArrayBuffer.isView(value))
      return;
    const object = value as Record<PropertyKey, unknown>;
    if (types.isMap(value) || types.isSet(value)) {
      this.#visited.add(value);
      this.#collections.set(value as Collection, [...(value as Collection).entries()]);
      return;
    }
    const isFunction = typeof value === 'function';
    if (isFunction && !isPrototype && !CONSTRUCTOR_NAME.test(String(value.name))) return;
    if (depth > MAX_DEPTH && !isPrototype && !isFunction) return;
    this.#visited.add(value);
    const isLazyMember = isPrototype ? this.#isLazyMember : undefined;
    if (!Object.isFrozen(object)) this.#objects.push({ object, isLazyMember, ...readProperties(object) });

    this.#visit(Object.getPrototypeOf(object), depth, true);
    if (isFunction) this.#visit(object.prototype, depth, true);
    if (isPrototype) return;
    // Webpack and TypeScript define a module's exports as getters. Any other getter may have side effects.
    const isModule = depth === 0 && Object.hasOwn(object, '__esModule');
    for (const key of Reflect.ownKeys(object)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(object, key);
      this.#visit(descriptor?.get && isModule ? object[key] : descriptor?.value, depth + 1, false);
    }
  }

  #restoreObject(state: ObjectState): RestoreResult {
    const { object } = state;
    let result: RestoreResult = 'unchanged';
    for (const key of Reflect.ownKeys(object)) {
      if (state.keys.includes(key)) continue;
      if (state.isLazyMember?.(Reflect.getOwnPropertyDescriptor(object, key) ?? {})) continue;
      if (state.isLazyMember || !Reflect.deleteProperty(object, key)) return 'unrestorable';
      result = 'restored';
    }
    for (const property of state.properties) {
      if (hasProperty(object, property)) continue;
      if (!Reflect.defineProperty(object, property.key, property.descriptor)) return 'unrestorable';
      result = 'restored';
    }
    Object.assign(state, readProperties(object));
    return result;
  }
}

function readProperties(object: object): Pick<ObjectState, 'keys' | 'properties'> {
  const keys = Reflect.ownKeys(object);
  const properties = keys.flatMap((key) => {
    const descriptor = Reflect.getOwnPropertyDescriptor(object, key) ?? {};
    return descriptor.configurable || descriptor.writable ? { key, descriptor, isAccessor: 'get' in descriptor } : [];
  });
  return { keys, properties };
}

/** This runs after each replay, so it avoids allocating a descriptor where it can. */
function isUnchanged({ object, keys, properties }: ObjectState): boolean {
  if (Reflect.ownKeys(object).length !== keys.length) return false;
  try {
    for (const property of properties) {
      const isSame = property.isAccessor
        ? hasProperty(object, property)
        : Object.is(object[property.key], property.descriptor.value);
      if (!isSame) return false;
    }
    return true;
  } catch {
    // A data property has been replaced with a getter that throws.
    return false;
  }
}

function hasProperty(object: object, { key, descriptor, isAccessor }: PropertySnapshot): boolean {
  const current = Reflect.getOwnPropertyDescriptor(object, key);
  if (!current) return false;
  return isAccessor
    ? current.get === descriptor.get && current.set === descriptor.set
    : Object.is(current.value, descriptor.value);
}
