/* What profd-elf finds out about a file that holds V8. */
#pragma once

#include <stdint.h>

/* The exported integers that are read, as ROW(name here, symbol). V8 exports the v8dbg_ ones for
 * debuggers. A symbol that ends in __ stands for any that begins so, since the rest is the name of
 * a type, which changes. */
#define V8_CONSTANTS(ROW)                                                        \
	ROW(MAJOR, "_ZN2v88internal7Version6major_E")                            \
	ROW(MINOR, "_ZN2v88internal7Version6minor_E")                            \
	ROW(TAGGED_SIZE, "v8dbg_TaggedSize")                                     \
	ROW(KIND_BASELINE, "v8dbg_CodeKindBaseline")                             \
	ROW(FRAME_BUILTIN_EXIT, "v8dbg_frametype_BuiltinExitFrame")              \
	ROW(FRAME_WASM, "v8dbg_frametype_WasmFrame")                             \
	ROW(FRAME_FUNCTION, "v8dbg_off_fp_function")                             \
	ROW(FRAME_BYTECODES, "v8dbg_off_fp_bytecode_array")                      \
	ROW(FRAME_OFFSET, "v8dbg_off_fp_bytecode_offset")                        \
	ROW(MAP_TYPE, "v8dbg_class_Map__instance_type__")                        \
	ROW(FUNCTION_SHARED, "v8dbg_class_JSFunction__shared__")                 \
	ROW(SHARED_NAME, "v8dbg_class_SharedFunctionInfo__name_or_scope_info__") \
	ROW(BYTECODES_FIRST, "v8dbg_class_BytecodeArray__data__")                \
	ROW(CODE_FLAGS, "v8dbg_class_Code__flags__")                             \
	ROW(CODE_SIZE, "v8dbg_class_Code__instruction_size__")                   \
	ROW(CODE_START, "v8dbg_class_Code__instruction_start__")                 \
	ROW(HEADER_SIZE, "v8dbg_class_InstructionStream__instruction_start__")   \
	ROW(TYPE_FUNCTION, "v8dbg_type_JSFunction__")                            \
	ROW(TYPE_INSTRUCTIONS, "v8dbg_type_InstructionStream__")                 \
	ROW(TYPE_SHARED, "v8dbg_type_SharedFunctionInfo__")                      \
	ROW(TYPE_SCOPE, "v8dbg_type_ScopeInfo__")                                \
	ROW(TYPE_SCRIPT, "v8dbg_type_Script__")                                  \
	ROW(TYPE_DEBUG_INFO, "v8dbg_type_DebugInfo__")                           \
	ROW(TYPE_CODE, "v8dbg_type_Code__")                                      \
	ROW(TYPE_BYTECODES, "v8dbg_type_BytecodeArray__")                        \
	ROW(TYPE_INTERPRETER_DATA, "v8dbg_type_InterpreterData__")               \
	ROW(TYPE_BYTES, "v8dbg_type_ByteArray__")                                \
	ROW(TYPE_TRUSTED_BYTES, "v8dbg_type_TrustedByteArray__")                 \
	ROW(TYPE_UNCOMPILED, "v8dbg_type_UncompiledDataWithPreparseData__")

#define V8_CONSTANT_NAME(name, symbol) V8_CONSTANT_##name,
#define V8_CONSTANT_SYMBOL(name, symbol) symbol,
enum v8_constant {
	V8_CONSTANTS(V8_CONSTANT_NAME) N_V8_CONSTANTS
};

/* The value of a constant that the file lacks. */
#define V8_ABSENT INT32_MIN

struct v8_facts {
	/* Where the builtins are in the file, and how they begin; or zeros. */
	uint64_t builtins_offset, builtins_size, builtins_first_word;
	int32_t constants[N_V8_CONSTANTS];
};
