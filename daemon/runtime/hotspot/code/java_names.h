/* Turns the JVM's internal names into those that a Java programmer writes. Parts that differ from
 * run to run are left out, so that profiles can be compared. The caller g_free()s each result that
 * is not const. */
#pragma once

#include "base/cursor.h"

/* Converts the JVM's modified UTF-8 to UTF-8. A NUL and whatever is invalid become U+FFFD. */
char *java_names_decode(struct cursor text);

/* From "com/shop/Cart" and "price", makes "com.shop.Cart.price". */
char *java_names_method(const char *class_name, const char *method);
/* From "com/shop/Cart" and "Cart.java", makes "com/shop/Cart.java". It is "" if `source` is. */
char *java_names_path(const char *class_name, const char *source);
/* From "(I[Ljava/lang/String;)V", makes "(int, java.lang.String[])". */
char *java_names_parameters(const char *signature);
/* Returns the name under which a stub is shown. */
const char *java_names_stub(const char *name);
