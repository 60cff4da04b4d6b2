// A cart.
/* package old; */
package com . shop;
class Cart {}
