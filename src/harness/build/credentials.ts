const SECRET_NAME_PATTERN = /token|secret|passw|credential|api_?key|_auth(_?ident)?$/i;

/** The output of git, a package manager or a script, with credentials redacted. */
export function redactCredentials(output: string): string {
  const secrets = Object.entries(process.env).flatMap(([name, value = '']) =>
    SECRET_NAME_PATTERN.test(name) && value.length >= 8 ? [value] : [],
  );
  return secrets
    .reduce((text, secret) => text.replaceAll(secret, '***'), output)
    .replace(/(:\/\/)[^\s/]+@/g, '$1***@')
    .replace(/((?:_auth|token|password|secret|signature|authIdent)["']?\s*[=:]\s*["']?)[^\s"'&]+/gi, '$1***')
    .replace(/\b(Bearer|Basic) [\w.~+/=[\]-]{8,}/g, '$1 ***');
}
