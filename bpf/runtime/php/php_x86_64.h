/* The registers that PHP's hybrid virtual machine reserves on x86-64. */
#pragma once

#define PHP_FRAME_REGISTER 14
#define PHP_OPLINE_REGISTER 15
#define php_frame_register(regs) ((regs)->r14)
#define php_opline_register(regs) ((regs)->r15)
