/* Turns a probe as the user wrote it into what the kernel takes, and lists what can be probed. */
#pragma once

#include "host/base/buffer.h"
#include "host/images/images.h"
#include "host/layouts/probes.h"

/* How to look at a target's files. Paths are absolute. A failure sets error->code to the errno. */
struct target_files {
	/* Appends the whole file. */
	bool (*read)(void *context, const char *path, struct buffer *contents, struct error *error);
	/* Appends the directory's names, each ending in NUL. */
	bool (*list)(void *context, const char *path, struct buffer *names, struct error *error);
	/* Appends the path with its links resolved. Fails for anything but an ELF file. */
	bool (*identify)(void *context, const char *path, tw_FileIdentity *identity,
			 struct buffer *real_path, struct error *error);
	/* Appends /proc/kallsyms. */
	bool (*read_kernel_symbols)(void *context, struct buffer *text, struct error *error);
	void *context;
};

struct probe_target {
	const tw_Target *about;
	struct target_files files;
	const struct image_options *images;
	/* The traced command or /proc/PID/exe, whose loader picks the library. May be NULL. */
	const char *program;
};

struct probe_request {
	/* A path, a library ("libc", "libz.so.1") or a program's name. NULL for the kernel. */
	const char *object;
	const char *place;     /* unquoted; see place.h */
	const char *arguments; /* NULL: not even those of a static probe */
	bool is_static;	       /* the place is [PROVIDER:]NAME */
	bool ignores_source;   /* only the object's symbols count */
	bool on_return;
	bool has_return; /* it is one of an entry and a return, which must go to the same places */
};

/* Changes nothing on the target. What the probe_target points to must outlive it. */
struct prober *prober_new(const struct probe_target *target);
void prober_free(struct prober *prober);

/* Appends texts that last as long as the prober. Refuses what the kernel would break. */
bool probe_resolve(struct prober *prober, const struct probe_request *request,
		   probe_definitions *definitions, struct error *error);

/* A function, line or static probe. */
struct probe_offer {
	const char *name;
	const char *source; /* FILE:LINE of its function, or NULL */
	size_t places, inlined;
	bool is_line;
};

struct probe_lister {
	void (*offer)(void *context, const struct probe_offer *offer);
	/* After each offer, for the values that its places have. May be NULL. */
	void (*value)(void *context, const char *name, const char *type);
	void *context;
};

/* A source file as the place means all its lines. */
bool probe_list(struct prober *prober, const struct probe_request *request,
		const struct probe_lister *lister, struct error *error);
