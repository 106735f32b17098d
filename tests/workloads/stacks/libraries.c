/* Calls assembly in real libraries: libsodium's has no unwind rules and aligns its frame, and
 * glibc's multiplication for printf() has rules that leave out its pushes. */
#include <sodium.h>
#include <stdio.h>

int main(void)
{
	static unsigned char text[300], nonce[8], key[32];
	if (sodium_init() < 0)
		return 1;
	__asm__ volatile(".byte 0xcd, 3");
	crypto_stream_salsa20_xor(text, text, sizeof(text), nonce, key);
	crypto_onetimeauth(key, text, 100, key);
	return snprintf((char *)text, sizeof(text), "%.3e", 1e-200 * (1 + key[0])) < 0;
}
