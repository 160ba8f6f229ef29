// Runs the worker of Perfetto's viewer, found in the folder given, with stdin and stdout as its port.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

/** @param {string} name */
const read = (name) => fs.readFileSync(path.join(process.argv[2], name));

// The worker fetches its wasm as a browser would.
class FileRequest {
  /** @param {string} method @param {string} url */
  open(method, url) { this.response = read(path.basename(url)); }
  send() {}
}

const quiet = () => {};
const scope = vm.createContext({
  console: { log: quiet, warn: console.error, error: console.error },
  crypto: require('crypto').webcrypto,
  location: { href: '' },
  importScripts: quiet,
  XMLHttpRequest: FileRequest,
  Uint8Array, TextDecoder, performance, setTimeout, clearTimeout,
});
scope.self = scope;
vm.runInContext(read('engine_bundle.js').toString(), scope);

/** @type {{ postMessage(reply: Uint8Array): void, onmessage?(event: { data: Buffer }): void }} */
const port = { postMessage: (reply) => process.stdout.write(reply) };
scope.onmessage({ data: port });
process.stdin.on('data', (data) => port.onmessage?.({ data }));
