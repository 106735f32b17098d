/* The layouts of V8's strings and scripts, which are the same in every version. Offsets are in
 * bytes from the start of an object. */
#pragma once

/* A string's instance type is below V8_N_STRING_TYPES, and made of these bits. */
#define V8_N_STRING_TYPES 128
#define V8_STRING_FORM 7
#define V8_STRING_IS_NARROW 8
#define V8_STRING_IS_UNCACHED 16 /* Only the embedder knows where its characters are. */
enum v8_string_form {
	V8_STRING_FLAT,
	V8_STRING_JOINED,
	V8_STRING_EXTERNAL,
	V8_STRING_SLICED,
	V8_STRING_THIN = 5,
};

#define V8_STRING_LENGTH 12
/* Its characters, or the string that has the first of them. */
#define V8_STRING_FIRST 16
/* The second half, the address of external characters, or where a slice begins. */
#define V8_STRING_SECOND 24

#define V8_MAP_INSTANCE_TYPE 12

#define V8_SCRIPT_SOURCE 8
#define V8_SCRIPT_NAME 16
#define V8_SCRIPT_LINE_OFFSET 24
#define V8_SCRIPT_ID 64
#define V8_SCRIPT_BYTES 72 /* So much of it has the fields above. */
/* The parameters of the function that the text is the body of, or `undefined`. */
#define V8_SCRIPT_WRAPPER 72

/* At most so many strings lead from a script to the characters of its source. */
#define V8_SOURCE_LINKS 4
