/**
 * Removes from a bundle's text what depends on the path from the project to its `node_modules`, which differs between
 * two checkouts: the prefix of module ids, and the hashed ids (`"?6544"`) that webpack gives to ignored modules.
 */
export function removeInstallPaths(text: string): string {
  return text
    .replace(/"\.\.?\/[^"\n]*?node_modules\//g, '"node_modules/')
    .replace(/"\?[\da-f]{4,}"/g, '"ignored module"');
}
