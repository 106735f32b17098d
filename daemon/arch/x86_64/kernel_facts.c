#include "arch/kernel_facts.h"

#include <glib.h>
#include <string.h>
#include <sys/syscall.h>

#define CALL_OPCODE 0xe8
#define CALL_BYTES 5
/* With retbleed=stuff, the kernel points each call into the padding before the function. */
#define PADDING_BYTES 16

int arch_common_system_call(int number)
{
	static const struct {
		int own, common;
	} calls[] = {
		{SYS_pause, SYS_rt_sigsuspend}, {SYS_poll, SYS_ppoll},
		{SYS_select, SYS_pselect6},     {SYS_epoll_wait, SYS_epoll_pwait},
		{SYS_open, SYS_openat},         {SYS_stat, SYS_statx},
		{SYS_lstat, SYS_statx},         {SYS_rename, SYS_renameat2},
		{SYS_unlink, SYS_unlinkat},     {SYS_rmdir, SYS_unlinkat},
		{SYS_mkdir, SYS_mkdirat},       {SYS_vfork, SYS_clone},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
		if (calls[i].own == number)
			return calls[i].common;
	return number;
}

/* The instructions need not be decoded: other bytes are very unlikely to look like a call to
 * exactly this address. */
bool arch_code_has_call(const uint8_t *code, size_t size, uint64_t address, uint64_t callee)
{
	for (size_t at = 0; at + CALL_BYTES <= size; at++) {
		int32_t distance;
		memcpy(&distance, code + at + 1, sizeof(distance));
		uint64_t target = address + at + CALL_BYTES + (uint64_t)(int64_t)distance;
		if (code[at] == CALL_OPCODE && callee - target < PADDING_BYTES)
			return true;
	}
	return false;
}
