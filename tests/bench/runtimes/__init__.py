"""What is measured of Java and Node."""
