// An Express service in which one line takes most of the time, inside V8: catalog PORT
import fs from 'node:fs';
import express from 'express';

const products = Array.from({length: 3000}, (_, id) => ({id, name: `Product ${id}`, tags: ['new', `shelf ${id % 40}`]}));

function findProduct(id) {
  const copy = JSON.parse(JSON.stringify(products)); // planted
  return copy[id];
}

express().use(express.json()).get('/products/:id', (request, response) => {
  response.json(findProduct(Number(request.params.id)));
}).listen(Number(process.argv[2]), '127.0.0.1', () => fs.writeFileSync('server.pid', String(process.pid)));
process.on('SIGINT', () => process.exit());
