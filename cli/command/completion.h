/* What the shells' scripts in cli/shell/ ask when Tab is pressed. The two ship together, so this is
 * no promised interface:
 *
 *     profctl __complete WORD... CURRENT
 *
 * The first line of the answer is "files", "program" (all after "--" is another command line), or
 * "words", with a word, a tab and its meaning on each further line. In --name=value, only the value
 * is completed. */
#pragma once

#define COMPLETION_WORD "__complete"

/* `words` end with NULL, and are as they were typed, with their quotes. Returns the exit status. */
int completion_run(char *const words[]);
