// Runs the WebAssembly build of Perfetto's trace processor as its user interface does, in a
// stand-in for a web worker. Standard input and output are streams of its RPC messages.
// Usage: node trace_processor.js FOLDER_OF_THE_INTERFACE
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
const worker = {
  WorkerGlobalScope: class {},
  location: { href: "file:///engine_bundle.js" },
  XMLHttpRequest: class {
    open(method, name) {
      this.response = fs.readFileSync(path.join(folder, path.basename(name)));
    }
    send() {}
  },
  console: new console.Console(process.stderr),
  WebAssembly, TypeError, Uint8Array, TextDecoder, TextEncoder, URL, crypto, performance, setTimeout,
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

// The module finishes starting in the background, so the requests wait until it is idle.
process.once("beforeExit", () => {
  const port = { postMessage: (reply) => process.stdout.write(reply) };
  worker.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
});
