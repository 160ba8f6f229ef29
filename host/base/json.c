#include "host/base/json.h"

#include <math.h>
#include <stdio.h>

void json_real(struct buffer *out, const char *key, double value)
{
	char text[sizeof("-1.23456e+308")] = "null";

	if (isfinite(value))
		(void)snprintf(text, sizeof(text), "%.6g", value);
	json_raw(out, key, text, strlen(text));
}

void json_open_line(struct buffer *out, const char *type)
{
	json_open_object(out, NULL);
	json_string(out, "type", type);
}
