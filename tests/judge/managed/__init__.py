"""The references for Java, JavaScript, PHP, Ruby and Perl."""
