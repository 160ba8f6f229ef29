#include "host/images/kernel/kernel_enums.h"

#include "host/images/catalog.h"
#include "host/images/kernel/kernel_dwarf.h"

#include <dwarf.h>
#include <fcntl.h>
#include <pthread.h>

struct enum_value {
	int64_t value;
	bool ambiguous; /* two source files give the name different values */
};

/* Printing may ask from any thread, so this reads the file apart from `images`. */
struct kernel_enums {
	const char *path;
	pthread_mutex_t lock;
	bool read;
	struct interner names;
	VECTOR(struct enum_value) values; /* by the name's index */
};

static void add_enumerator(struct kernel_enums *enums, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (!name || dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &attribute), &value) != 0)
		return;
	size_t index = interned_index(intern_text(&enums->names, name));

	if (index < enums->values.count)
		enums->values.items[index].ambiguous |=
			enums->values.items[index].value != (int64_t)value;
	else
		vector_push(&enums->values, (struct enum_value){(int64_t)value, false});
}

static void add_unit(struct kernel_enums *enums, Dwarf_Die *unit)
{
	Dwarf_Die type, member;

	for (int end = dwarf_child(unit, &type); !end; end = dwarf_siblingof(&type, &type)) {
		if (dwarf_tag(&type) != DW_TAG_enumeration_type)
			continue;
		for (int last = dwarf_child(&type, &member); !last;
		     last = dwarf_siblingof(&member, &member))
			add_enumerator(enums, &member);
	}
}

static void read_all(struct kernel_enums *enums)
{
	AUTO_CLOSE int fd = open(enums->path, O_RDONLY | O_CLOEXEC);
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		add_unit(enums, &die);
	dwarf_end(dwarf);
}

static bool find_enum(void *context, const char *name, int64_t *value)
{
	struct kernel_enums *enums = context;

	pthread_mutex_lock(&enums->lock);
	if (!enums->read)
		read_all(enums);
	enums->read = true;
	size_t index = interned_index(intern_text(&enums->names, name));
	bool found = index < enums->values.count && !enums->values.items[index].ambiguous;

	if (found)
		*value = enums->values.items[index].value;
	pthread_mutex_unlock(&enums->lock);
	return found;
}

struct kernel_enums *kernel_enums_attach(struct images *images, const char *vmlinux,
					 struct target *const *targets, size_t count)
{
	if (!vmlinux)
		return NULL;
	struct kernel_enums *enums = NEW(struct kernel_enums);

	enums->path = vmlinux;
	pthread_mutex_init(&enums->lock, NULL);
	for (size_t i = 0; i < count; i++) {
		struct target *target = targets[i];

		if (target_kernel_file(target, tw_KernelFile_Kind_BTF).size ||
		    !images_vmlinux_section(images, target, ".symtab").size)
			continue;
		struct bytes btf = images_vmlinux_section(images, target, ".BTF");

		if (btf.size)
			formats_set_btf(target->formats, btf);
		else
			formats_set_enum_finder(target->formats, find_enum, enums);
	}
	return enums;
}

void kernel_enums_free(struct kernel_enums *enums)
{
	if (!enums)
		return;
	pthread_mutex_destroy(&enums->lock);
	interner_free(&enums->names);
	vector_free(&enums->values);
	free(enums);
}
