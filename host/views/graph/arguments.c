#include "host/views/graph/arguments.h"

#include <bpf/btf.h>

#include "host/base/json.h"

enum {
	MAX_ARGUMENTS = 12
};

struct target_prototypes {
	struct btf *btf;
	struct interner names;
	struct map by_name; /* from an interned name to its FUNC_PROTO */
};

struct parameter {
	const char *name;
	unsigned size; /* of a number; 0 is shown in hex */
	bool is_signed;
};

struct prototype {
	bool known;
	size_t count;
	struct parameter parameters[MAX_ARGUMENTS];
};

static struct target_prototypes *read_prototypes(const struct target *target)
{
	struct target_prototypes *all = NEW(struct target_prototypes);
	struct bytes raw = target_kernel_file(target, tw_KernelFile_Kind_BTF);

	all->btf = raw.size ? btf__new(raw.data, (uint32_t)raw.size) : NULL;
	for (uint32_t id = 1; all->btf && id < btf__type_cnt(all->btf); id++) {
		const struct btf_type *type = btf__type_by_id(all->btf, id);
		const char *name = btf__name_by_offset(all->btf, type->name_off);

		if (btf_is_func(type) && name)
			map_put(&all->by_name, (uintptr_t)intern_text(&all->names, name),
				(void *)btf__type_by_id(all->btf, type->type));
	}
	return all;
}

/* A parameter that is not one register would shift those after it, so the list ends there. */
static void read_parameters(struct prototype *prototype, const struct btf *btf,
			    const struct btf_type *type, unsigned long_size)
{
	const struct btf_param *param = btf_params(type);

	prototype->known = true;
	for (; prototype->count < MIN(btf_vlen(type), MAX_ARGUMENTS); param++) {
		int id = btf__resolve_type(btf, param->type);
		const struct btf_type *base = id > 0 ? btf__type_by_id(btf, (uint32_t)id) : NULL;
		bool is_number = base && (btf_is_int(base) || btf_is_any_enum(base));

		if (!base || (!btf_is_ptr(base) && (!base->size || base->size > long_size)))
			return;
		prototype->parameters[prototype->count++] = (struct parameter){
			.name = btf__name_by_offset(btf, param->name_off),
			.size = is_number ? base->size : 0,
			.is_signed = btf_is_int(base) && btf_int_encoding(base) & BTF_INT_SIGNED,
		};
	}
}

static const struct prototype *prototype_of(struct prototypes *prototypes,
					    const struct call_function *function)
{
	struct prototype **slot = vector_slot(&prototypes->by_function, function->id);
	struct target_prototypes **all = vector_slot(&prototypes->targets, function->target->index);

	if (*slot)
		return *slot;
	*slot = NEW(struct prototype);
	if (!*all)
		*all = read_prototypes(function->target);
	const struct btf_type *type =
		map_get(&(*all)->by_name, (uintptr_t)intern_text(&(*all)->names, function->name));

	if (type && btf_is_func_proto(type) && !function->module)
		read_parameters(*slot, (*all)->btf, type, function->target->about.long_size);
	return *slot;
}

/* Small numbers are shown in decimal; the rest may well be addresses or masks. */
static bool is_shown_in_hex(const struct parameter *parameter)
{
	return !parameter->is_signed && (!parameter->size || parameter->size >= sizeof(uint64_t));
}

static uint64_t value_of(const struct parameter *parameter, uint64_t register_value)
{
	if (is_shown_in_hex(parameter))
		return register_value;
	return parameter->is_signed ? sign_extend(register_value, parameter->size)
				    : register_value & ((UINT64_C(1) << 8 * parameter->size) - 1);
}

static void add_json(struct buffer *out, const struct parameter *parameter, const char *name,
		     uint64_t value)
{
	json_key(out, name);
	if (is_shown_in_hex(parameter))
		json_hex(out, NULL, value);
	else
		json_signed(out, NULL, (int64_t)value);
}

static void add_text(struct buffer *out, const struct parameter *parameter, const char *name,
		     uint64_t value)
{
	text_add_printable_string(out, name);
	buffer_add_char(out, '=');
	if (is_shown_in_hex(parameter)) {
		ADD_LITERAL(out, "0x");
		text_add_hex(out, value);
	} else {
		text_add_signed(out, (int64_t)value);
	}
}

void arguments_add(struct prototypes *prototypes, const struct call_function *function,
		   struct bytes registers, bool json, struct buffer *out)
{
	const struct prototype *prototype = prototype_of(prototypes, function);
	const tw_Target *about = &function->target->about;
	size_t word = about->long_size == 4 ? 4 : 8;
	size_t count =
		MIN(registers.size / word, prototype->known ? prototype->count : MAX_ARGUMENTS);

	for (size_t i = 0; i < count; i++) {
		const struct parameter *parameter = &prototype->parameters[i];
		uint64_t raw = load_uint(registers.data + i * word, word, about->big_endian);
		const char *name = parameter->name;
		char numbered[sizeof("arg") + NUMBER_ROOM] = "arg";

		if (!name || !*name) {
			*text_put_unsigned(numbered + strlen("arg"), i + 1) = '\0';
			name = numbered;
		}
		if (i && !json)
			ADD_LITERAL(out, ", ");
		(json ? add_json : add_text)(out, parameter, name, value_of(parameter, raw));
	}
}

void prototypes_free(struct prototypes *prototypes)
{
	vector_for_each(all, &prototypes->targets) {
		if (!*all)
			continue;
		btf__free((*all)->btf);
		interner_free(&(*all)->names);
		map_free(&(*all)->by_name, NULL);
		free(*all);
	}
	vector_for_each(prototype, &prototypes->by_function)
		free(*prototype);
	vector_free(&prototypes->targets);
	vector_free(&prototypes->by_function);
}
