#include "service/socket/methods.h"

#include "base/text/parse.h"
#include "base/text/target_name.h"
#include "service/socket/enable.h"
#include "service/socket/pin_methods.h"
#include "service/socket/status_reply.h"

#define SERVICE "org.varlink.service"

static const char service_interface[] =
	"# What every Varlink service says about itself.\n"
	"interface " SERVICE "\n\n"
	"method GetInfo() -> (vendor: string, product: string, version: string, url: string, "
	"interfaces: []string)\n\n"
	"method GetInterfaceDescription(interface: string) -> (description: string)\n\n"
	"error InterfaceNotFound (interface: string)\n\n"
	"error MethodNotFound (method: string)\n\n"
	"error MethodNotImplemented (method: string)\n\n"
	"error InvalidParameter (parameter: string)\n\n"
	"error PermissionDenied ()\n\n"
	"error ExpectedMore ()\n";

static json_t *service_error(const char *error, const char *key, const char *value)
{
	g_autofree char *name = g_strconcat(SERVICE ".", error, NULL);
	return varlink_error(name, key ? json_pack("{s:o}", key, json_text(value)) : NULL);
}

static const char *string_of(const struct rpc *rpc, const char *key)
{
	return json_string_value(json_object_get(rpc->parameters, key));
}

static void get_info(struct methods *m, struct rpc *rpc)
{
	rpc_end(rpc, varlink_reply(json_pack("{s:s, s:s, s:s, s:s, s:[s, s]}", "vendor", "profd",
					     "product", "profd", "version", PROFD_VERSION, "url",
					     "", "interfaces", PROFD_INTERFACE, SERVICE),
				   false));
}

static void describe_interface(struct methods *m, struct rpc *rpc)
{
	const char *name = string_of(rpc, "interface");
	const char *text = g_str_equal(name, PROFD_INTERFACE) ? varlink_profd_interface
			   : g_str_equal(name, SERVICE)       ? service_interface
							      : NULL;
	rpc_end(rpc, text ? varlink_reply(json_pack("{s:s}", "description", text), false)
			  : service_error("InterfaceNotFound", "interface", name));
}

/* Returns the target that the RPC names. If there is none, ends the RPC with an error and returns
 * NULL. */
static struct target *find_target(struct methods *m, struct rpc *rpc)
{
	const char *name = string_of(rpc, "name");
	struct target *t = targets_find(m->targets, name);
	if (t)
		return t;
	g_autoptr(GPtrArray) names = targets_list(m->targets);
	for (guint i = 0; i < names->len; i++)
		names->pdata[i] = ((struct target *)names->pdata[i])->name;
	g_ptr_array_add(names, NULL);
	g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
	const char *nearest = parse_nearest(name, (const char *const *)names->pdata);
	g_autofree char *hint = nearest ? g_strdup_printf("Did you mean %s?", nearest)
				: *list ? g_strdup_printf("There are: %s.", list)
					: g_strdup("`profctl enable` adds one.");
	rpc_end(rpc, varlink_errorf("NoSuchTarget", "There is no target \"%s\". %s", name, hint));
	return NULL;
}

/* Replies to Status. `context` is the RPC, whose own context is the struct methods. */
static void reply_with_status(void *context)
{
	struct rpc *rpc = context;
	struct methods *m = rpc->context;
	const struct target *only = string_of(rpc, "name") ? find_target(m, rpc) : NULL;
	if (!rpc->message)
		return;
	engine_drain(m->targets->engine);
	json_t *targets = json_array();
	g_autoptr(GPtrArray) list = targets_list(m->targets);
	for (guint i = list->len; only && i-- > 0;)
		if (list->pdata[i] != only)
			g_ptr_array_remove_index(list, i);
	for (guint i = 0; i < list->len; i++)
		json_array_append_new(targets, status_of_target(list->pdata[i]));
	rpc_end(rpc,
		varlink_reply(json_pack("{s:s, s:o, s:o, s:o}", "version", PROFD_VERSION, "daemon",
					status_of_daemon(m->targets->parts, m->targets->engine,
							 m->started_ns),
					"targets", targets, "fleet",
					fleet_lag_status(m->fleet_lag, list)),
			      false));
}

static void status(struct methods *m, struct rpc *rpc)
{
	rpc->context = m;
	fleet_lag_refresh(m->fleet_lag, reply_with_status, rpc);
}

static void enable(struct methods *m, struct rpc *rpc)
{
	const char *name = string_of(rpc, "name");
	if (target_name_valid(name))
		enable_target(m->targets, name, rpc);
	else
		rpc_end(rpc, varlink_errorf("Failed", "A target's name has " TARGET_NAME_RULE "."));
}

/* Replies with a target's status. `context` is the RPC, whose own context is the target. */
static void reply_with_target(void *context)
{
	struct rpc *rpc = context;
	rpc_end(rpc,
		varlink_reply(json_pack("{s:o}", "target", status_of_target(rpc->context)), false));
}

static void change(struct target *t, json_t *override, struct rpc *rpc)
{
	target_set_override(t, override, NULL);
	rpc->context = t;
	target_save(t, !t->config.enabled, reply_with_target, rpc);
}

static void disable(struct methods *m, struct rpc *rpc)
{
	struct target *t = find_target(m, rpc);
	if (t)
		change(t, target_disabled_override(t), rpc);
}

static void set_paused(struct methods *m, struct rpc *rpc, bool paused)
{
	struct target *t = find_target(m, rpc);
	if (!t)
		return;
	json_t *override = target_override(t);
	json_t *both[] = {override, json_object_get(override, OVERRIDE_AFTERWARDS)};
	for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
		if (paused && t->config.enabled)
			json_object_set_new(both[i], OVERRIDE_PAUSED, json_true());
		else if (!paused)
			json_object_del(both[i], OVERRIDE_PAUSED);
	change(t, override, rpc);
}

static void pause_target(struct methods *m, struct rpc *rpc)
{
	set_paused(m, rpc, true);
}

static void resume_target(struct methods *m, struct rpc *rpc)
{
	set_paused(m, rpc, false);
}

static void on_reset(void *context, int error)
{
	struct rpc *rpc = context;
	if (error)
		rpc_end(rpc, varlink_errorf("Failed", "Cannot delete the history of %s: %s",
					    string_of(rpc, "name"), g_strerror(-error)));
	else
		reply_with_target(rpc);
}

static void reset(struct methods *m, struct rpc *rpc)
{
	struct target *t = find_target(m, rpc);
	if (!t)
		return;
	rpc->context = t;
	if (recording_reset(t->recording, on_reset, rpc) < 0)
		rpc_end(rpc, varlink_errorf("Failed", "%s is being reset already.", t->name));
}

static void pin(struct methods *m, struct rpc *rpc)
{
	const struct target *t = find_target(m, rpc);
	if (t)
		pin_methods_pin(t, rpc);
}

static void unpin(struct methods *m, struct rpc *rpc)
{
	const struct target *t = find_target(m, rpc);
	if (t)
		pin_methods_unpin(t, rpc);
}

static void query(struct methods *m, struct rpc *rpc)
{
	queries_answer(m->queries, rpc);
}

static void count_calls(struct methods *m, struct rpc *rpc)
{
	struct target *t = find_target(m, rpc);
	if (t)
		calls_count(m->calls, t, rpc);
}

struct parameter {
	const char *name;
	json_type type; /* JSON_REAL takes any number, and JSON_TRUE either truth value. */
	bool required;
};

static const struct parameter no_parameters[] = {{0}};
static const struct parameter interface_parameter[] = {{"interface", JSON_STRING, true}, {0}};
static const struct parameter name_parameter[] = {{"name", JSON_STRING, true}, {0}};
static const struct parameter status_parameters[] = {{"name", JSON_STRING}, {0}};
static const struct parameter count_parameters[] = {
	{"name", JSON_STRING, true},
	{"functions", JSON_ARRAY, true},
	{"duration_s", JSON_REAL, true},
	{"frames", JSON_STRING},
	{0},
};
static const struct parameter enable_parameters[] = {
	{"name", JSON_STRING, true}, {"selector", JSON_OBJECT}, {"frequency", JSON_INTEGER},
	{"unwind", JSON_STRING},     {"threads", JSON_ARRAY},   {"duration_s", JSON_REAL},
	{"wall", JSON_TRUE},         {"launcher", JSON_STRING}, {0},
};
static const struct parameter pin_parameters[] = {
	{"name", JSON_STRING, true},
	{"first_slot", JSON_INTEGER},
	{"last_slot", JSON_INTEGER},
	{"note", JSON_STRING},
	{0},
};
static const struct parameter unpin_parameters[] = {
	{"name", JSON_STRING, true},
	{"first_slot", JSON_INTEGER},
	{"last_slot", JSON_INTEGER},
	{0},
};

static const struct method {
	const char *name;
	void (*run)(struct methods *m, struct rpc *rpc);
	const struct parameter *parameters; /* NULL if profd-query checks them. */
	bool changes;
} table[] = {
	{SERVICE ".GetInfo", get_info, no_parameters},
	{SERVICE ".GetInterfaceDescription", describe_interface, interface_parameter},
	{PROFD_INTERFACE ".Status", status, status_parameters},
	{PROFD_INTERFACE ".Query", query, NULL},
	{PROFD_INTERFACE ".Enable", enable, enable_parameters, true},
	{PROFD_INTERFACE ".Disable", disable, name_parameter, true},
	{PROFD_INTERFACE ".Pause", pause_target, name_parameter, true},
	{PROFD_INTERFACE ".Resume", resume_target, name_parameter, true},
	{PROFD_INTERFACE ".Reset", reset, name_parameter, true},
	{PROFD_INTERFACE ".CountCalls", count_calls, count_parameters, true},
	{PROFD_INTERFACE ".Pin", pin, pin_parameters, true},
	{PROFD_INTERFACE ".Unpin", unpin, unpin_parameters, true},
};

static bool has_type(const json_t *value, json_type type)
{
	if (type == JSON_REAL)
		return json_is_number(value);
	return type == JSON_TRUE ? json_is_boolean(value) : json_typeof(value) == type;
}

/* Returns the name of the first parameter that is missing, has the wrong type or is unknown, or
 * else NULL. Unknown ones are refused so that a misspelt parameter is not taken as absent. */
static const char *wrong_parameter(const struct parameter *expected, json_t *given)
{
	if (given && !json_is_null(given) && !json_is_object(given))
		return "parameters";
	for (const struct parameter *p = expected; p && p->name; p++) {
		const json_t *value = json_object_get(given, p->name);
		bool absent = !value || json_is_null(value);
		if (absent ? p->required : !has_type(value, p->type))
			return p->name;
	}
	for (void *i = json_object_iter(given); i && expected;
	     i = json_object_iter_next(given, i)) {
		const struct parameter *p = expected;
		while (p->name && !g_str_equal(p->name, json_object_iter_key(i)))
			p++;
		if (!p->name)
			return json_object_iter_key(i);
	}
	return NULL;
}

static json_t *unknown_method(const char *method)
{
	if (!method)
		return service_error("InvalidParameter", "parameter", "method");
	const char *dot = strrchr(method, '.');
	g_autofree char *interface = g_strndup(method, dot ? dot - method : 0);
	if (g_str_equal(interface, PROFD_INTERFACE) || g_str_equal(interface, SERVICE))
		return service_error("MethodNotFound", "method", method);
	return service_error("InterfaceNotFound", "interface", interface);
}

void methods_dispatch(void *methods, struct rpc *rpc)
{
	const struct method *m = table, *end = table + G_N_ELEMENTS(table);
	while (m < end && g_strcmp0(m->name, rpc->method) != 0)
		m++;
	const char *wrong = m < end ? wrong_parameter(m->parameters, rpc->parameters) : NULL;
	if (m == end)
		rpc_end(rpc, unknown_method(rpc->method));
	else if (m->changes && rpc->uid != 0 && rpc->uid != geteuid())
		rpc_end(rpc, service_error("PermissionDenied", NULL, NULL));
	else if (wrong)
		rpc_end(rpc, service_error("InvalidParameter", "parameter", wrong));
	else
		m->run(methods, rpc);
}
