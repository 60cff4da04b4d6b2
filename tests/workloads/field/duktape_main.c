// Runs a script for three seconds in Duktape, which spends much of them in the C library.
#include "duktape.h"

int main(void) {
  duk_context* context = duk_create_heap_default();
  return duk_peval_string(
      context,
      "for (var end = Date.now() + 3000; Date.now() < end;) {"
      "  var orders = [];"
      "  for (var i = 0; i < 500; i++)"
      "    orders.push({item: 'item ' + i * 7919 % 1009, price: Math.pow(i, 1.5) + Math.sin(i)});"
      "  orders.sort(function(a, b) { return a.item.localeCompare(b.item); });"
      "  JSON.parse(JSON.stringify(orders).replace(/item \\d+/g, 'sold'));"
      "}");
}
