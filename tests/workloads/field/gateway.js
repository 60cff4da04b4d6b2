// An Express service in front of a slow one, with an idle connection to a third: gateway PORT SLOW IDLE
import fs from 'node:fs';
import http from 'node:http';
import express from 'express';

const [port, slow, idle] = process.argv.slice(2).map(Number);
const agent = new http.Agent({keepAlive: true});
const ask = peer => new Promise(resolve =>
  http.get({host: '127.0.0.1', port: peer, agent}, reply => reply.resume().on('end', resolve)));

await ask(idle);
express().get('/prices', async (request, response) => {
  const start = performance.now();
  await ask(slow);
  response.send(String((performance.now() - start) / 1000));
}).listen(port, '127.0.0.1', () => fs.writeFileSync('server.pid', String(process.pid)));
process.on('SIGINT', () => process.exit());
