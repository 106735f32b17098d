/* The library that is deleted while mapped. The hot function is only in .symtab. */
__attribute__((noipa)) static void library_spin(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
void library_entry(void)
{
	library_spin();
}
