package com.shop;

/** One line takes most of the time, inside the JDK. */
public class Invoices {
  public static int countValid(int invoices) {
    int valid = 0;
    for (int i = 0; i < invoices; i++) {
      String number = "INV-" + i;
      if (number.matches("(INV|CRN)-[0-9]{1,9}")) valid++; // planted
    }
    return valid;
  }
}
