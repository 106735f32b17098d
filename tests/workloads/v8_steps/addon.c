/* An addon for Node that exports one function, which calls its argument. Node-API's few types and
 * functions are declared here, since Node's headers need not be installed. */
#include <stddef.h>

int napi_get_cb_info(void *env, void *info, size_t *n_arguments, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *function, size_t n_arguments, void **arguments,
		       void **ret);
int napi_create_function(void *env, const char *name, size_t length,
			 void *(*function)(void *env, void *info), void *data, void **ret);
void *napi_register_module_v1(void *env, void *exports);

static void *addon_calls_back(void *env, void *info)
{
	size_t n_arguments = 1;
	void *function, *self, *result = NULL;
	napi_get_cb_info(env, info, &n_arguments, &function, &self, NULL);
	napi_call_function(env, self, function, 0, NULL, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function = NULL;
	napi_create_function(env, "callBack", sizeof("callBack") - 1, addon_calls_back, NULL,
			     &function);
	return function;
}
