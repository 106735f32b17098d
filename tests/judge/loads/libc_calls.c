/* libc_calls FILE: sorts, matches and formats the file's lines, so that nearly all its time is
 * spent in the C library. */
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BATCH 200
#define N_PASSES 100

static int compare(const void *a, const void *b)
{
	return strcoll(*(char *const *)a, *(char *const *)b);
}

static void print_batch(char *lines[], int n_lines, const regex_t *pattern)
{
	qsort(lines, n_lines, sizeof(*lines), compare);
	for (int i = 0; i < n_lines; i++) {
		char number[64], date[64];
		snprintf(number, sizeof(number), "%.12g", pow(sin(i) + 2, 9.5));
		strftime(date, sizeof(date), "%c", gmtime(&(time_t){time(NULL)}));
		printf("%s %e %d %s", date, strtod(number, NULL),
		       regexec(pattern, lines[i], 0, NULL, 0), lines[i]);
		free(lines[i]);
	}
}

int main(int argc, char *argv[])
{
	regex_t pattern;
	FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
	if (!file || regcomp(&pattern, "[a-z]+_(free|new)", REG_EXTENDED))
		return 1;
	char *lines[BATCH], line[256];
	int n_lines = 0;
	for (int pass = 0; pass < N_PASSES && fseek(file, 0, SEEK_SET) == 0; pass++) {
		while (fgets(line, sizeof(line), file)) {
			lines[n_lines++] = strdup(line);
			if (n_lines == BATCH) {
				print_batch(lines, n_lines, &pattern);
				n_lines = 0;
			}
		}
	}
	print_batch(lines, n_lines, &pattern);
	return 0;
}
