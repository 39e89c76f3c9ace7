import type { CallExpression, Node } from 'typescript/ast';
import * as ast from 'typescript/ast/is';
import { type Checker, type Signature, SymbolFlags, TypeFlags } from 'typescript/sync';
import type { BuildInterface, Declaration } from '../../core/interface/build-interface.js';
import {
  evaluateStrings,
  findCreatingCall,
  findPropertyDeclaration,
  getStringLiterals,
  resolveAlias,
  resolveInitializer,
  resolveSymbol,
} from './constant-evaluation.js';
import { convertSignature, createDeclarations, type ExtractionContext, findExportAssignment } from './declarations.js';
import { extractActivities, extractActivityImplementations } from './extract-activities.js';
import { createCallFinder } from './find-calls.js';
import { createSchemaBuilder, isAnyType, isFunctionType } from './schema-builder.js';
import type { BuildEntryPoints, WorkflowProgram } from './workflow-program.js';

const HANDLER_KINDS: Readonly<Record<string, string>> = {
  defineSignal: 'signal',
  defineUpdate: 'update',
  defineQuery: 'query',
};

/** Reads the declared types of a workflows module and of the SDK calls in the files that it imports. */
export function extractBuildInterface(
  { program, hasStrictNullChecks }: WorkflowProgram,
  { root, workflows: workflowsPath, workerOptions, sourceOverrides }: BuildEntryPoints,
): BuildInterface {
  const { checker } = program.getProject();
  const builder = createSchemaBuilder(checker, hasStrictNullChecks);
  const context = { checker, builder, findCalls: createCallFinder(program, sourceOverrides), root };
  const listCalls = (...names: string[]): CallExpression[] => context.findCalls(names).map(({ call }) => call);

  const { workflows, nonWorkflowExports } = extractWorkflows(context, workflowsPath);
  const handlers = listCalls('setHandler').flatMap((call) => extractHandler(context, call) ?? []);
  const listHandlers = (kind: string): Declaration[] =>
    handlers.filter((handler) => handler.kind === kind).flatMap(({ declarations }) => declarations);
  const declarations = {
    workflows,
    nonWorkflowExports,
    activities: extractActivities(context),
    activityImplementations: workerOptions ? extractActivityImplementations(context, workerOptions) : [],
    children: listCalls('executeChild', 'startChild').flatMap((call) => extractChild(context, call, workflows)),
    // `createNexusClient` is the name in earlier SDK versions.
    nexusOperations: listCalls('createNexusServiceClient', 'createNexusClient').flatMap((call) =>
      extractNexusOperations(context, call),
    ),
    signals: listHandlers('signal'),
    updates: listHandlers('update'),
    queries: listHandlers('query'),
  };
  return { schemas: builder.buildSchemas(), ...declarations };
}

function extractWorkflows(
  context: ExtractionContext,
  workflowsPath: string,
): Pick<BuildInterface, 'workflows' | 'nonWorkflowExports'> {
  const { checker } = context;
  const moduleSymbol = checker.getSymbolOfSourceFile(workflowsPath);
  // `module.exports = { … }` makes the exports the properties of one value.
  const assignedExports = findExportAssignment(moduleSymbol);
  const exportSymbols = assignedExports
    ? checker.getTypeOfSymbol(resolveAlias(checker, assignedExports)).getProperties()
    : moduleSymbol
      ? checker.getExportsOfModule(moduleSymbol)
      : [];

  const workflows: Declaration[] = [];
  const nonWorkflowExports: string[] = [];
  for (const exportSymbol of exportSymbols.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const symbol = resolveAlias(checker, exportSymbol);
    const type = checker.getTypeOfSymbol(symbol);
    if (!(symbol.flags & SymbolFlags.Value) || isAnyType(type)) continue;
    const signatures = type.getCallSignatures().filter((signature) => isWorkflowSignature(checker, signature));
    const declaration = symbol.valueDeclaration?.resolve();
    if (signatures.length === 0) nonWorkflowExports.push(exportSymbol.name);
    for (const signature of signatures) {
      const node = declaration ? resolveInitializer(checker, declaration) : signature.declaration?.resolve();
      if (node)
        workflows.push(...createDeclarations(context, [exportSymbol.name], convertSignature(context, signature), node));
    }
  }
  return { workflows, nonWorkflowExports };
}

/** A workflow may return a promise, and requires no callback, since no payload can carry one. */
function isWorkflowSignature(checker: Checker, signature: Signature): boolean {
  const returnType = signature.getReturnType();
  const mayReturnPromise =
    returnType.flags & (TypeFlags.Any | TypeFlags.Unknown | TypeFlags.Never) ||
    checker.getAwaitedType(returnType)?.id !== returnType.id;
  const requiresCallback = signature.getParameters().some((parameter) => {
    const node = parameter.valueDeclaration?.resolve();
    return (
      node &&
      ast.isParameterDeclaration(node) &&
      !checker.isOptionalParameter(node) &&
      isFunctionType(checker.getTypeOfSymbol(parameter))
    );
  });
  return Boolean(mayReturnPromise) && !requiresCallback;
}

function extractHandler(
  context: ExtractionContext,
  call: CallExpression,
): { kind: string; declarations: Declaration[] } | undefined {
  const { checker, builder } = context;
  const [definition, handler] = call.arguments;
  if (!definition || !handler) return undefined;
  const handlerType = checker.getTypeAtLocation(handler);
  // `setHandler(definition, undefined)` removes a handler.
  if (handlerType.flags & TypeFlags.Undefined) return undefined;

  const definitionType = checker.getTypeAtLocation(definition);
  const getLiterals = (property: string): string[] =>
    getStringLiterals(checker.getTypeOfPropertyOfType(definitionType, property));
  const creation = findCreatingCall(checker, definition, Object.keys(HANDLER_KINDS));
  const kind = creation ? HANDLER_KINDS[creation.functionName] : getLiterals('type')[0];
  if (!kind) return undefined;
  // With explicit type arguments the definition's `Name` is `string`, and only the call has the name.
  const names = creation ? evaluateStrings(checker, creation.call.arguments[0]) : getLiterals('name');

  // A sender follows the definition's types. The handler's apply where the definition has none.
  const typeArguments = definitionType.isTypeReference() ? checker.getTypeArguments(definitionType) : [];
  const [resultType, argumentsType] = kind === 'signal' ? [undefined, ...typeArguments] : typeArguments;
  const handlerSignature = handlerType.getNonNullableType().getCallSignatures()[0];
  const handlerSchema = convertSignature(context, handlerSignature);
  const isTyped = argumentsType?.isTypeReference() && !checker.getTypeArguments(argumentsType).every(isAnyType);
  const { parameters, rest } = argumentsType && isTyped ? builder.convertArgumentsType(argumentsType) : handlerSchema;
  const schema = {
    parameters: parameters.map((parameter, index) => ({
      ...parameter,
      name: handlerSchema.parameters[index]?.name ?? parameter.name,
    })),
    ...(rest !== undefined && { rest }),
    result: resultType && !isAnyType(resultType) ? builder.addAwaitedType(resultType) : handlerSchema.result,
  };
  return { kind, declarations: createDeclarations(context, names, schema, call) };
}

function extractChild(
  context: ExtractionContext,
  call: CallExpression,
  workflows: readonly Declaration[],
): Declaration[] {
  const { checker } = context;
  const [target] = call.arguments;
  if (!target) return [];
  const targetSignature = checker.getTypeAtLocation(target).getCallSignatures()[0];
  const typeNode = call.typeArguments?.[0];
  const signature = (typeNode && checker.getTypeFromTypeNode(typeNode).getCallSignatures()[0]) ?? targetSignature;
  const names = targetSignature ? getFunctionNames(checker, target) : evaluateStrings(checker, target);
  if (signature || names.length === 0)
    return createDeclarations(context, names, convertSignature(context, signature), call);

  return names.flatMap((name) => {
    const { parameters, rest, result } =
      workflows.find((workflow) => workflow.name === name) ?? convertSignature(context, undefined);
    return createDeclarations(context, [name], { parameters, ...(rest !== undefined && { rest }), result }, call);
  });
}

/** The SDK starts a child by its function's `name`, which is the name at its declaration and not that of an import. */
function getFunctionNames(checker: Checker, expression: Node): string[] {
  const node = resolveInitializer(checker, expression);
  const declaration = ast.isArrowFunction(node) || (ast.isFunctionExpression(node) && !node.name) ? node.parent : node;
  const isNamed =
    ast.isFunctionDeclaration(declaration) ||
    ast.isFunctionExpression(declaration) ||
    (declaration !== node && ast.isVariableDeclaration(declaration));
  if (isNamed && declaration.name && ast.isIdentifier(declaration.name)) return [declaration.name.text];
  // A declaration file has `const name: Workflow`, with no initializer.
  const symbol = node.getSourceFile().isDeclarationFile ? resolveSymbol(checker, expression) : undefined;
  return symbol ? [symbol.name] : [];
}

function extractNexusOperations(context: ExtractionContext, call: CallExpression): Declaration[] {
  const { checker, builder } = context;
  const [options] = call.arguments;
  const serviceType = options && checker.getTypeOfPropertyOfType(checker.getTypeAtLocation(options), 'service');
  const operationsType = serviceType && checker.getTypeOfPropertyOfType(serviceType, 'operations');
  const serviceCall = findCreatingCall(checker, findPropertyDeclaration(checker, options, 'service'), [
    'service',
  ])?.call;
  const serviceNames = evaluateStrings(checker, serviceCall?.arguments[0]);

  return (operationsType?.getProperties() ?? []).flatMap((symbol) => {
    const type = checker.getTypeOfSymbol(symbol);
    const [inputType, outputType] = type.isTypeReference() ? checker.getTypeArguments(type) : [];
    const operationCall = findCreatingCall(
      checker,
      findPropertyDeclaration(checker, serviceCall?.arguments[1], symbol.name),
      ['operation'],
    )?.call;
    const nameOption = findPropertyDeclaration(checker, operationCall?.arguments[0], 'name');
    const operationNames = nameOption ? evaluateStrings(checker, nameOption) : [symbol.name];
    const schema = {
      parameters: [{ name: 'input', schema: builder.addType(inputType), optional: false }],
      result: builder.addAwaitedType(outputType),
    };
    const names = serviceNames.flatMap((service) => operationNames.map((operation) => `${service}.${operation}`));
    return createDeclarations(context, names, schema, call);
  });
}
