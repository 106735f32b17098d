/* Answers the completion scripts in cli/shell/ when Tab is pressed. The scripts ship with profctl,
 * so this interface is private:
 *
 *     profctl __complete WORD... CURRENT
 *
 * The first line of the answer is "files", "program" (everything after "--" is another command
 * line), or "words". After "words", each line has a word, a tab and the word's meaning. In
 * --name=value, only the value is completed. */
#pragma once

#define COMPLETION_WORD "__complete"

/* `words` end with NULL, and are as they were typed, with their quotes. Returns the exit status. */
int completion_run(char *const words[]);
