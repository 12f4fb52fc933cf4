// Serves dist/ on $PORT.
const fs = require("node:fs");
const types = { html: "text/html; charset=utf-8", css: "text/css", js: "text/javascript" };

require("node:http")
  .createServer((request, response) => {
    const path = request.url === "/" ? "/index" : request.url;
    const file = `dist${path}${path.includes(".") ? "" : ".html"}`;
    if (!fs.existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": types[file.split(".").pop()] }).end(fs.readFileSync(file));
  })
  .listen(process.env.PORT, "127.0.0.1");
