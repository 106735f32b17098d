"""The references for Java and JavaScript."""
