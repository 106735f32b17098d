#include "runtime/hotspot/code/java_names.h"

#define REPLACEMENT 0xfffd
#define DIGITS "0123456789"
#define LEAST_HASH_DIGITS 4

/* Returns the UTF-16 unit that the three bytes at `at` encode, if it is a surrogate; or else 0. */
static gunichar surrogate_at(const uint8_t *at, const uint8_t *end)
{
	if (end - at < 3 || at[0] != 0xed || (at[1] & 0xe0) != 0xa0 || (at[2] & 0xc0) != 0x80)
		return 0;
	return 0xd000 | (at[1] & 0x3f) << 6 | (at[2] & 0x3f);
}

char *java_names_decode(struct cursor text)
{
	GString *out = g_string_sized_new(cursor_left(&text));
	for (const uint8_t *at = text.at; at < text.end;) {
		if (*at && *at < 0x80) {
			g_string_append_c(out, (char)*at++);
			continue;
		}
		gunichar high = surrogate_at(at, text.end);
		gunichar low = high ? surrogate_at(at + 3, text.end) : 0;
		gunichar c = g_utf8_get_char_validated((const char *)at, text.end - at);
		if (high && high < 0xdc00 && low >= 0xdc00) {
			c = 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
			at += 6;
		} else if (c && g_unichar_validate(c)) {
			at += g_unichar_to_utf8(c, NULL);
		} else {
			c = REPLACEMENT;
			for (at++; at < text.end && (*at & 0xc0) == 0x80;)
				at++;
		}
		g_string_append_unichar(out, c);
	}
	return g_string_free(out, FALSE);
}

/* Returns the length of a class's name without the address or the hash that the JVM appends to a
 * hidden class: "+0x00007f3a5c001000" from Java 15, and "/0x0000000840060840" or "/1831932724"
 * before. */
static size_t length_without_address(const char *name)
{
	const char *plus = strrchr(name, '+'), *slash = strrchr(name, '/');
	const char *mark = plus && (!slash || plus > slash) ? plus : slash;
	if (!mark || mark == name)
		return strlen(name);
	bool is_hex = g_str_has_prefix(mark + 1, "0x");
	const char *digits = mark + (is_hex ? 3 : 1);
	size_t n = strspn(digits, is_hex ? DIGITS "abcdef" : DIGITS);
	bool is_address = n >= LEAST_HASH_DIGITS && !digits[n] && (is_hex || mark == slash);
	return is_address ? (size_t)(mark - name) : strlen(name);
}

/* The JDK numbers the classes that it generates in the order in which a run needs them. The number
 * follows `stem`, and is dropped with the last `n_dropped` bytes of that. */
static const struct {
	const char *stem;
	size_t n_dropped;
} numbered[] = {
	{"$$Lambda$", 1},
	{"$Proxy"},
	{"jdk/proxy"},
	{"reflect/GeneratedMethodAccessor"},
	{"reflect/GeneratedConstructorAccessor"},
	{"reflect/GeneratedSerializationConstructorAccessor"},
};

static void drop_numbers(GString *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(numbered); i++) {
		const char *found = strstr(name->str, numbered[i].stem);
		if (!found)
			continue;
		/* An inner class of the program's own may be called Proxy2. */
		if (numbered[i].stem[1] != '$' && *found == '$' && found > name->str &&
		    found[-1] != '/')
			continue;
		const char *digits = found + strlen(numbered[i].stem);
		size_t n = strspn(digits, DIGITS);
		if (n && (!digits[n] || digits[n] == '/'))
			g_string_erase(name, digits - name->str - (gssize)numbered[i].n_dropped,
				       (gssize)(n + numbered[i].n_dropped));
	}
}

/* Returns the class's name without what differs between runs, still with slashes. */
static GString *steady_class(const char *class_name)
{
	GString *name = g_string_new_len(class_name, (gssize)length_without_address(class_name));
	drop_numbers(name);
	return name;
}

char *java_names_method(const char *class_name, const char *method)
{
	GString *name = steady_class(class_name);
	g_strdelimit(name->str, "/", '.');
	g_string_append_c(name, '.');
	g_string_append(name, method);
	return g_string_free(name, FALSE);
}

char *java_names_path(const char *class_name, const char *source)
{
	/* The code that the JDK generates for method handles names a numbered file that does not
	 * exist. */
	if (!*source || (g_str_has_prefix(source, "LambdaForm$") && !strchr(source, '.')))
		return g_strdup("");
	GString *path = steady_class(class_name);
	const char *slash = strchr(source, '/') ? NULL : strrchr(path->str, '/');
	g_string_truncate(path, slash ? slash + 1 - path->str : 0);
	g_string_append(path, source);
	return g_string_free(path, FALSE);
}

static const char *primitive_name(char letter)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const names[] = {"byte", "char", "double", "float",
					    "int",  "long", "short",  "boolean"};
	const char *found = letter ? strchr(letters, letter) : NULL;
	return found ? names[found - letters] : NULL;
}

/* Appends the type at *at and moves past it. Returns false if there is no whole type. */
static bool append_type(GString *out, const char **at)
{
	size_t n_dimensions = strspn(*at, "[");
	const char *type = *at + n_dimensions;
	const char *end = *type == 'L' ? strchr(type, ';') : NULL;
	if (end) {
		size_t start = out->len;
		g_string_append_len(out, type + 1, end - type - 1);
		g_strdelimit(out->str + start, "/", '.');
	} else if (primitive_name(*type)) {
		g_string_append(out, primitive_name(*type));
	} else {
		return false;
	}
	while (n_dimensions--)
		g_string_append(out, "[]");
	*at = (end ?: type) + 1;
	return true;
}

char *java_names_parameters(const char *signature)
{
	if (*signature != '(')
		return g_strdup("");
	GString *out = g_string_new("(");
	for (const char *at = signature + 1; *at != ')';) {
		if (at > signature + 1)
			g_string_append(out, ", ");
		if (!append_type(out, &at)) {
			g_string_append(out, "...");
			break;
		}
	}
	g_string_append_c(out, ')');
	return g_string_free(out, FALSE);
}

const char *java_names_stub(const char *name)
{
	if (g_str_equal(name, "vtable chunks"))
		return "vtable stub";
	return *name ? name : "stub";
}
