/* Some functions cannot be told apart by their names: overloaded methods, and those that a language
 * leaves anonymous. Their titles add a signature or a place. */
#pragma once

#include "query/model/profile.h"

/* Sets the titles, once the profile has all its functions and their costs. If the answer is for
 * people, they also become the labels. Programs get plain names, which do not depend on what else
 * was sampled. */
void titles_give(struct profile *p, const struct request *request);
