#include "host/decode/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <xxhash.h>

struct enumerator {
	const char *name;
	int64_t value;
	bool ambiguous; /* two source files give the name different values */
};

static uint64_t hash_name(const char *name)
{
	return XXH3_64bits(name, strlen(name));
}

static void add_enumerator(struct kernel_types *types, uint32_t name_offset, int64_t value)
{
	const char *name = btf__name_by_offset(types->btf, name_offset);

	if (!name)
		return;
	struct enumerator *entry = map_get(&types->enumerators, hash_name(name));

	if (entry) {
		entry->ambiguous |= entry->value != value;
		return;
	}
	entry = arena_allocate(&types->arena, sizeof(*entry));
	*entry = (struct enumerator){name, value, false};
	map_put(&types->enumerators, hash_name(name), entry);
}

static void add_enum(struct kernel_types *types, const struct btf_type *type)
{
	for (unsigned i = 0; i < btf_vlen(type); i++) {
		if (btf_is_enum64(type))
			add_enumerator(types, btf_enum64(type)[i].name_off,
				       (int64_t)btf_enum64_value(&btf_enum64(type)[i]));
		else
			add_enumerator(types, btf_enum(type)[i].name_off, btf_enum(type)[i].val);
	}
}

/* False if there is no BTF, or it is damaged. */
static bool load(struct kernel_types *types)
{
	struct bytes raw = types->raw_btf;

	types->raw_btf.size = 0;
	if (raw.size && raw.size <= UINT32_MAX) {
		libbpf_set_print(NULL);
		types->btf = btf__new(raw.data, (uint32_t)raw.size);
		for (uint32_t id = 1; types->btf && id < btf__type_cnt(types->btf); id++)
			if (btf_is_any_enum(btf__type_by_id(types->btf, id)))
				add_enum(types, btf__type_by_id(types->btf, id));
	}
	return types->btf;
}

void kernel_types_set_btf(struct kernel_types *types, struct bytes btf)
{
	kernel_types_free(types);
	types->raw_btf = btf;
}

bool kernel_types_enum(struct kernel_types *types, const char *name, int64_t *value)
{
	const struct enumerator *entry =
		load(types) ? map_get(&types->enumerators, hash_name(name)) : NULL;

	if (!entry || strcmp(entry->name, name) != 0)
		return types->find_enum && types->find_enum(types->finder_context, name, value);
	*value = entry->value;
	return !entry->ambiguous;
}

/* libbpf's own search trusts every name offset. */
static uint32_t find_type(struct kernel_types *types, const char *name, unsigned kind)
{
	for (uint32_t id = 1; load(types) && id < btf__type_cnt(types->btf); id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);

		if (btf_kind(type) == kind &&
		    strcmp(btf__name_by_offset(types->btf, type->name_off) ?: "", name) == 0)
			return id;
	}
	return 0;
}

uint64_t kernel_types_struct_size(struct kernel_types *types, const char *name)
{
	uint32_t id = find_type(types, name, BTF_KIND_STRUCT);

	return id ? btf__type_by_id(types->btf, id)->size : 0;
}

bool kernel_types_integer(struct kernel_types *types, const char *name, unsigned *size,
			  bool *is_signed)
{
	uint32_t id = find_type(types, name, BTF_KIND_TYPEDEF);
	int resolved = id ? btf__resolve_type(types->btf, id) : 0;
	const struct btf_type *type =
		resolved > 0 ? btf__type_by_id(types->btf, (uint32_t)resolved) : NULL;

	if (!type || !(btf_is_int(type) || btf_is_any_enum(type)))
		return false;
	*size = type->size;
	*is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED : btf_kflag(type);
	return *size == 1 || *size == 2 || *size == 4 || *size == 8;
}

void kernel_types_free(struct kernel_types *types)
{
	btf__free(TAKE(types->btf));
	map_free(&types->enumerators, NULL);
	arena_free(&types->arena);
}
