// Continuing open runs from a server. It has a section of its own, since it needs neither of the server's other databases.
export { measureContinuation as default } from './server.mjs';
