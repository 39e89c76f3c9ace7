import { isIdentifier, isParameterDeclaration } from 'typescript/ast/is';
import {
  type Checker,
  ElementFlags,
  type Signature,
  SymbolFlags,
  type TupleTypeReference,
  type Type,
  TypeFlags,
  type Symbol as TypeScriptSymbol,
  type UnionType,
} from 'typescript/sync';
import type { ParameterList, PropertySchema, SchemaId, ValueSchema } from '../../core/interface/build-interface.js';

/** Types past these limits become `any`. Generated clients, such as an ORM's, have types without a practical end. */
const MAX_DEPTH = 12;
const MAX_SCHEMA_COUNT = 20_000;
const MAX_PROPERTY_COUNT = 500;

const ANY_SCHEMA_ID = 0;
const ANY: ValueSchema = { kind: 'any' };
const PRIMITIVE_KINDS = [
  [TypeFlags.Undefined | TypeFlags.Void, 'undefined'],
  [TypeFlags.Null, 'null'],
  [TypeFlags.Never, 'never'],
  [TypeFlags.Boolean, 'boolean'],
  [TypeFlags.Number | TypeFlags.Enum, 'number'],
  [TypeFlags.String | TypeFlags.StringMapping, 'string'],
  [TypeFlags.BigIntLike, 'bigint'],
] as const;
const DEFAULT_LIBRARY_PATTERN = /\/lib\.(es|decorators)[\w.]*\.d\.ts$/;
/** A private field, a symbol key, or the property that brands a type and does not exist at run time. */
const UNSERIALIZED_PROPERTY_PATTERN = /^(__#|__@|#|_+brand_*$)/i;

export function isAnyType(type: Type): boolean {
  return (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) !== 0;
}

export function isFunctionType(type: Type): boolean {
  if (type.isUnionType()) {
    const members = type.getTypes().filter(({ flags }) => !(flags & (TypeFlags.Undefined | TypeFlags.Null)));
    return members.length > 0 && members.every(isFunctionType);
  }
  return (type.isObjectType() || type.isIntersectionType()) && type.getCallSignatures().length > 0;
}

/** Converts the checker's types to schemas. It works breadth first, so that the limits remove only the deepest types. */
export function createSchemaBuilder(checker: Checker, hasStrictNullChecks: boolean) {
  const schemas: ValueSchema[] = [ANY];
  const schemaIdByTypeId = new Map<number, SchemaId>();
  const pendingTypes: { type: Type; schemaId: SchemaId; depth: number }[] = [];
  let currentDepth = 0;

  /** Reserves the id of a type's schema. `buildSchemas` converts the type. */
  function addType(type: Type | undefined): SchemaId {
    if (!type || isAnyType(type)) return ANY_SCHEMA_ID;
    const knownId = schemaIdByTypeId.get(type.id);
    if (knownId !== undefined) return knownId;
    if (currentDepth >= MAX_DEPTH || schemas.length >= MAX_SCHEMA_COUNT) return ANY_SCHEMA_ID;
    const schemaId = addSchema(ANY);
    schemaIdByTypeId.set(type.id, schemaId);
    pendingTypes.push({ type, schemaId, depth: currentDepth + 1 });
    return schemaId;
  }

  function addSchema(schema: ValueSchema): SchemaId {
    return schemas.push(schema) - 1;
  }

  function addAwaitedType(type: Type | undefined): SchemaId {
    return addType(type && (checker.getAwaitedType(type) ?? type));
  }

  function buildSchemas(): readonly ValueSchema[] {
    for (const { type, schemaId, depth } of pendingTypes) {
      currentDepth = depth;
      schemas[schemaId] = convertType(type);
    }
    return schemas;
  }

  function createProperty(name: string, type: Type | undefined, optional: boolean): PropertySchema {
    return { name, schema: addType(type), optional, ...(!hasStrictNullChecks && { implicitlyNullable: true }) };
  }

  function convertParameters(signature: Signature): ParameterList {
    const symbols = signature.getParameters();
    const types = symbols.length > 0 ? checker.getTypeOfSymbol(symbols) : [];
    const fixedSymbols = signature.hasRestParameter ? symbols.slice(0, -1) : symbols;
    const parameters = fixedSymbols.map((symbol, index) => {
      const node = symbol.valueDeclaration?.resolve();
      const parameter = node && isParameterDeclaration(node) ? node : undefined;
      const name = parameter && !isIdentifier(parameter.name) ? `arguments[${index}]` : symbol.name;
      const type = types[index];
      // `previous = null` has the type `null` only because the program is strict.
      const isUntyped = parameter?.initializer && !parameter.type && type && type.flags & TypeFlags.Nullable;
      return createProperty(
        name,
        isUntyped ? undefined : type,
        parameter ? checker.isOptionalParameter(parameter) : false,
      );
    });
    const restType = signature.hasRestParameter ? types.at(-1) : undefined;
    if (!restType) return { parameters };
    const restList = convertArgumentsType(restType, parameters.length);
    return { ...restList, parameters: [...parameters, ...restList.parameters] };
  }

  /** The parameters that a tuple or array type stands for, as in `...args: T`. */
  function convertArgumentsType(type: Type, firstIndex = 0): ParameterList {
    const resolvedType = type.flags & TypeFlags.Instantiable ? (checker.getBaseConstraintOfType(type) ?? type) : type;
    if (resolvedType.isTupleType()) return convertTuple(resolvedType, firstIndex);
    return {
      parameters: [],
      rest: addType(resolvedType.isUnionType() ? undefined : resolvedType.getNumberIndexType()),
    };
  }

  function convertTuple(type: TupleTypeReference, firstIndex = 0): ParameterList {
    const { elementFlags, fixedLength, labeledElementDeclarations } = type.getTarget();
    const elementTypes = checker.getTypeArguments(type);
    const parameters = elementFlags.slice(0, fixedLength).map((flags, index) => {
      const label = labeledElementDeclarations?.[index]?.resolve()?.name;
      const name = label && isIdentifier(label) ? label.text : `arguments[${firstIndex + index}]`;
      return createProperty(name, elementTypes[index], (flags & ElementFlags.Optional) !== 0);
    });
    if (elementFlags.length === fixedLength) return { parameters };
    // Elements after a rest element, and a generic rest element, have no fixed index.
    const isPlainRest = elementFlags.length === fixedLength + 1 && elementFlags[fixedLength] === ElementFlags.Rest;
    return { parameters, rest: addType(isPlainRest ? elementTypes[fixedLength] : undefined) };
  }

  function convertType(type: Type): ValueSchema {
    if (type.isLiteralType() && typeof type.value !== 'bigint') return { kind: 'literal', value: type.value };
    const primitiveKind = PRIMITIVE_KINDS.find(([flags]) => type.flags & flags)?.[1];
    if (primitiveKind) return { kind: primitiveKind };
    if (type.isUnionType()) return convertUnion(type);
    if (type.isTemplateLiteralType())
      return { kind: 'template', texts: type.texts, parts: type.getTypes().map(addType) };
    if (type.flags & TypeFlags.NonPrimitive) return { kind: 'object', properties: [], additional: ANY_SCHEMA_ID };
    if (type.flags & TypeFlags.Instantiable) {
      const constraint = checker.getBaseConstraintOfType(type);
      return constraint && constraint.id !== type.id ? convertType(constraint) : ANY;
    }
    if (type.isIntersectionType()) {
      // A branded type, such as `string & { __brand: 'OrderId' }`, has the values of its base type.
      const baseType = type
        .getTypes()
        .find(
          (member) => member.flags & TypeFlags.Primitive || checker.isArrayLikeType(member) || getBuiltInName(member),
        );
      return baseType ? convertType(baseType) : convertObject(type);
    }
    if (!type.isObjectType() || isFunctionType(type)) return ANY;
    if (type.isTupleType()) return { kind: 'tuple', ...convertTuple(type) };
    if (checker.isArrayLikeType(type)) {
      const elementType = type.getNumberIndexType();
      // `never[]` is what a strict program infers for `[]`.
      return {
        kind: 'array',
        element: addType(elementType && elementType.flags & TypeFlags.Never ? undefined : elementType),
      };
    }
    const builtInName = getBuiltInName(type);
    return builtInName ? convertBuiltIn(builtInName, type) : convertObject(type);
  }

  function convertUnion(type: UnionType): ValueSchema {
    let memberTypes = type.getTypes();
    const members: SchemaId[] = [];
    const replaceMembers = (isReplaced: (member: Type) => boolean, schema: ValueSchema): void => {
      memberTypes = memberTypes.filter((member) => !isReplaced(member));
      members.push(addSchema(schema));
    };
    const isBooleanLiteral = (member: Type): boolean => member.isBooleanLiteralType();
    if (memberTypes.filter(isBooleanLiteral).length === 2) replaceMembers(isBooleanLiteral, { kind: 'boolean' });
    // The checker expands the SDK's `Duration` to some 200 templates, one for each spelling of a unit.
    const units = new Set(memberTypes.map(getTemplateSuffix));
    if (['ms', ' minutes', ' Days'].every((unit) => units.has(unit))) {
      replaceMembers((member) => getTemplateSuffix(member) !== undefined, { kind: 'duration' });
    }
    // A union adds no level of nesting to a value.
    currentDepth--;
    return { kind: 'union', members: [...members, ...memberTypes.map(addType)] };
  }

  function convertBuiltIn(name: string, type: Type): ValueSchema {
    const [first, second] = type.isTypeReference() ? checker.getTypeArguments(type) : [];
    switch (name) {
      case 'Date':
        return { kind: 'date' };
      case 'Uint8Array':
      case 'Buffer':
        return { kind: 'bytes' };
      case 'Set':
      case 'ReadonlySet':
        return { kind: 'set', element: addType(first) };
      case 'Map':
      case 'ReadonlyMap':
        return { kind: 'map', key: addType(first), value: addType(second) };
      default:
        return ANY;
    }
  }

  function convertObject(type: Type): ValueSchema {
    const allSymbols = type.getProperties();
    // `toJSON` replaces the declared properties on the wire.
    if (allSymbols.length > MAX_PROPERTY_COUNT || allSymbols.some(({ name }) => name === 'toJSON')) return ANY;
    const indexType = type.getIndexInfos().find(({ keyType }) => !(keyType.flags & TypeFlags.ESSymbolLike))?.valueType;
    // Every value but `null` and `undefined` fits `{}`.
    if (allSymbols.length === 0 && !indexType) return ANY;

    const symbols = allSymbols.filter(isSerializedProperty);
    const types = symbols.length > 0 ? checker.getTypeOfSymbol(symbols) : [];
    const properties = symbols.flatMap(({ name, flags }, index) => {
      const propertyType = types[index] as Type;
      return isFunctionType(propertyType)
        ? []
        : createProperty(name, propertyType, (flags & SymbolFlags.Optional) !== 0);
    });
    return { kind: 'object', properties, ...(indexType && { additional: addType(indexType) }) };
  }

  return { addType, addAwaitedType, convertParameters, convertArgumentsType, buildSchemas };
}

export type SchemaBuilder = ReturnType<typeof createSchemaBuilder>;

function isSerializedProperty({ escapedName, name, flags }: TypeScriptSymbol): boolean {
  if (flags & (SymbolFlags.Method | SymbolFlags.Accessor)) return false;
  return !UNSERIALIZED_PROPERTY_PATTERN.test(name) && !UNSERIALIZED_PROPERTY_PATTERN.test(escapedName);
}

/** The name of a class or interface of the standard library, or `Buffer`. */
function getBuiltInName(type: Type): string | undefined {
  const symbol = type.getSymbol();
  if (!symbol || !(symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface))) return undefined;
  const isBuiltIn = symbol.declarations.some(
    ({ path }) => DEFAULT_LIBRARY_PATTERN.test(path) || (symbol.name === 'Buffer' && path.includes('/@types/node/')),
  );
  return isBuiltIn ? symbol.name : undefined;
}

/** The text after the placeholder, for a template that starts with its only placeholder. */
function getTemplateSuffix(type: Type): string | undefined {
  return type.isTemplateLiteralType() && type.texts.length === 2 && type.texts[0] === '' ? type.texts[1] : undefined;
}
