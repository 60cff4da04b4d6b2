package com.shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class InvoicesTest {
  @Test
  public void allNumbersAreValid() {
    assertEquals(3_000_000, Invoices.countValid(3_000_000));
  }
}
