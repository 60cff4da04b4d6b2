// An Express service that keeps each session and each search for ever, and only renders its pages.
const fs = require('node:fs');
const express = require('express');

const sessions = new Map();
const searches = [];

function openSession(request, response) {
  const cart = [];
  for (let i = 0; i < 400; i++) cart.push({sku: i, price: i * 1.5, added: request.path});
  sessions.set(sessions.size, cart);
  response.json({id: sessions.size});
}

function rememberSearch(request, response) {
  const hits = [];
  for (let i = 0; i < 200; i++) hits.push([i, request.path]);
  searches.push(hits);
  response.json({hits: hits.length});
}

function renderPage(request, response) {
  const rows = [];
  for (let i = 0; i < 1000; i++) rows.push(`<li>${request.path} ${i}</li>`);
  response.send(rows.join(''));
}

const server = express()
    .get('/login', openSession)
    .get('/search', rememberSearch)
    .get('/page', renderPage)
    .get('/quit', (request, response) => response.end(() => process.exit()));
server.listen(Number(process.argv[2]), '127.0.0.1', () => fs.writeFileSync('server.pid', `${process.pid}`));
