/* mini_entry is named only in .dynsym and mini_spin only in .gnu_debugdata. */
__attribute__((noipa)) static void mini_spin(void)
{
	for (volatile int i = 0; i < 100000; i++) {
	}
}
void mini_entry(void)
{
	mini_spin();
}
