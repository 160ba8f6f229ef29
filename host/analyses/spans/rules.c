#include "host/analyses/spans/rules.h"

#include <fnmatch.h>

#include "host/analyses/spans/atrace.h"
#include "host/analyses/spans/names.h"
#include "host/model/selector.h"

#define RETURN_SUFFIX "__return"

enum {
	MAX_FIELDS = 4
};

struct role;

/* Fills in the edge's name, and what else its rule does not say. False if it is no edge. */
typedef bool edge_reader(struct span_rules *rules, const struct role *role,
			 const struct record *record, struct edge *edge);

static edge_reader read_raw_syscall, read_named_syscall, read_request, read_handler, read_vector,
	read_softirq, read_callback, read_probe, read_marker, read_custom;

/* The key is the owner (the thread or the CPU) and what `read` adds. The first match applies. */
static const struct rule {
	enum span_kind kind;
	const char *events[EDGE_TYPE_COUNT]; /* globs */
	enum span_owner owner;
	enum span_order order;
	edge_reader *read;
	const char *fields[MAX_FIELDS]; /* for `read`; an event need not have them all */
} table[] = {
	/* clang-format off */
	{SPAN_SYSCALL, {"raw_syscalls:sys_enter", "raw_syscalls:sys_exit"},
	 SPAN_OF_THREAD, ORDER_SINGLE, read_raw_syscall, {"id"}},
	{SPAN_SYSCALL, {"syscalls:sys_enter_*", "syscalls:sys_exit_*"},
	 SPAN_OF_THREAD, ORDER_SINGLE, read_named_syscall, {NULL}},
	{SPAN_BLOCK, {"block:block_rq_issue", "block:block_rq_complete", "block:block_rq_insert",
		      "block:block_rq_requeue", "block:block_rq_merge", "block:block_bio_frontmerge"},
	 SPAN_OF_NOBODY, ORDER_QUEUED, read_request, {"dev", "sector", "nr_sector", "rwbs"}},
	{SPAN_IRQ, {"irq:irq_handler_entry", "irq:irq_handler_exit"},
	 SPAN_OF_CPU, ORDER_SINGLE, read_handler, {"irq", "name"}},
	{SPAN_IRQ, {"irq_vectors:*_entry", "irq_vectors:*_exit"},
	 SPAN_OF_CPU, ORDER_SINGLE, read_vector, {NULL}},
	{SPAN_SOFTIRQ, {"irq:softirq_entry", "irq:softirq_exit"},
	 SPAN_OF_CPU, ORDER_SINGLE, read_softirq, {"vec"}},
	{SPAN_WORKQUEUE, {"workqueue:workqueue_execute_start", "workqueue:workqueue_execute_end",
			  "workqueue:workqueue_queue_work"},
	 SPAN_OF_THREAD, ORDER_SINGLE, read_callback, {"work", "function"}},
	/* A timer that fires in an interrupt may break into one that runs in a softirq. */
	{SPAN_TIMER, {"timer:hrtimer_expire_entry", "timer:hrtimer_expire_exit"},
	 SPAN_OF_CPU, ORDER_NESTED, read_callback, {"hrtimer", "function"}},
	{SPAN_TIMER, {"timer:timer_expire_entry", "timer:timer_expire_exit"},
	 SPAN_OF_CPU, ORDER_SINGLE, read_callback, {"timer", "function"}},
	{SPAN_MARKER, {"ftrace:print"},
	 SPAN_OF_THREAD, ORDER_NESTED, read_marker, {"buf"}},
	/* clang-format on */
};

/* These two find their events by other means. */
static const struct rule probe_rule = {SPAN_FUNCTION, {NULL},	  SPAN_OF_THREAD,
				       ORDER_NESTED,  read_probe, {"span_sp"}};
static const struct rule custom_rule = {SPAN_CUSTOM,  {NULL},	   SPAN_OF_THREAD,
					ORDER_SINGLE, read_custom, {NULL}};

const char *const span_kind_names[] = {"syscall", "block",    "irq",	"softirq", "workqueue",
				       "timer",	  "function", "marker", "custom",  NULL};

/* A rule on one target. Its address and its members' tell keys apart. */
struct family {
	struct map names; /* by a number that `read` chooses */
	bool has_event[EDGE_TYPE_COUNT];
	bool saw_raw_syscall;
	char queue, async;
};

/* What one kind of event is to one rule. */
struct role {
	const struct rule *rule;
	enum edge_type type;
	struct family *family;
	const struct field *fields[MAX_FIELDS];
	const char *name; /* where the event's own name says it */
};

struct event_roles {
	size_t count;
	struct role roles[MAX_EDGES];
};

static inline uint64_t number_at(const struct role *role, size_t index, const struct record *record)
{
	return role->fields[index] ? field_number(role->fields[index], record->payload) : 0;
}

static inline struct bytes bytes_at(const struct role *role, size_t index,
				    const struct record *record)
{
	return role->fields[index] ? field_bytes(role->fields[index], record->payload) : NO_BYTES;
}

static inline const char *intern_bytes(struct span_rules *rules, struct bytes text)
{
	return intern(&rules->names, text.data, text.size);
}

static inline const char *cached_name(struct span_rules *rules, const struct role *role,
				      const struct record *record, span_namer *namer,
				      uint64_t number)
{
	const char *name = map_get(&role->family->names, number);

	if (!name) {
		AUTO(buffer_free) struct buffer text = {0};

		namer(&text, rules->images, record, number);
		name = intern_bytes(rules, buffer_bytes(&text));
		map_put(&role->family->names, number, (void *)name);
	}
	return name;
}

static bool read_raw_syscall(struct span_rules *rules, const struct role *role,
			     const struct record *record, struct edge *edge)
{
	/* s390x does not extend the sign of -1. */
	int64_t number = (int32_t)number_at(role, 0, record);

	edge->may_repeat = !role->family->saw_raw_syscall;
	role->family->saw_raw_syscall = true;
	edge->name = cached_name(rules, role, record, name_syscall, syscall_id(record, number));
	/* sigreturn ends without a number, and execve with that of the new program's ABI. */
	edge->has_tag = number >= 0;
	edge->tag = edge->type == EDGE_BEGIN && starts_with(edge->name, "execve")
			    ? ANY_TAG
			    : (uint64_t)number;
	return true;
}

/* With raw_syscalls recorded too, each call would count twice. */
static bool read_named_syscall(struct span_rules *rules, const struct role *role,
			       const struct record *record, struct edge *edge)
{
	(void)rules, (void)record;
	edge->has_tag = true;
	edge->tag = (uintptr_t)role->name;
	return !role->family->saw_raw_syscall;
}

static bool read_request(struct span_rules *rules, const struct role *role,
			 const struct record *record, struct edge *edge)
{
	uint64_t device = number_at(role, 0, record), sectors = number_at(role, 2, record);
	char operation = request_operation(bytes_at(role, 3, record));

	edge->name = cached_name(rules, role, record, name_request, request_id(device, operation));
	edge->key.parts[0] = (uintptr_t)edge->name;
	/* A request without data has one sector as it is issued, and another as it completes. */
	edge->key.parts[1] = sectors ? number_at(role, 1, record) : 0;
	edge->queue_key = edge->key;
	edge->queue_key.family = &role->family->queue;
	if (edge->type == EDGE_PREPEND)
		edge->queue_key.parts[1] += sectors;
	edge->queuer_owns = true;
	edge->has_tag = true;
	edge->tag = sectors;
	/* A write that needed a flush completes once more, empty, when that is done. */
	edge->optional = !sectors && operation == 'W';
	/* A request that is merged or issued again unseen must not take each later one's place. */
	edge->shares_queue_key =
		role->family->has_event[EDGE_MERGE] && role->family->has_event[EDGE_PREPEND];
	if (!role->family->has_event[EDGE_CANCEL])
		edge->order = ORDER_NESTED;
	return true;
}

static bool read_handler(struct span_rules *rules, const struct role *role,
			 const struct record *record, struct edge *edge)
{
	/* The handler of a GPIO chip or a PCI bridge calls those of the lines behind it. */
	edge->key.parts[1] = number_at(role, 0, record);
	/* Several handlers may share a number, and an exit has only that. */
	if (role->fields[1])
		edge->name = intern_bytes(rules, bytes_at(role, 1, record));
	return true;
}

static bool read_vector(struct span_rules *rules, const struct role *role,
			const struct record *record, struct edge *edge)
{
	(void)rules, (void)record;
	edge->has_tag = true;
	edge->tag = (uintptr_t)role->name;
	return true;
}

static bool read_softirq(struct span_rules *rules, const struct role *role,
			 const struct record *record, struct edge *edge)
{
	edge->has_tag = true;
	edge->tag = number_at(role, 0, record);
	/* With PREEMPT_RT, another task's softirq may come between its entry and its exit. */
	edge->key.parts[1] = (uint64_t)record->tid;
	edge->name = cached_name(rules, role, record, name_softirq, edge->tag);
	return true;
}

/* A work item or a timer: an object, and the function that it runs. */
static bool read_callback(struct span_rules *rules, const struct role *role,
			  const struct record *record, struct edge *edge)
{
	edge->has_tag = true;
	edge->tag = number_at(role, 0, record);
	if (role->family->has_event[EDGE_QUEUE])
		edge->queue_key = (struct span_key){&role->family->queue, {edge->tag}};
	if (role->fields[1])
		edge->name =
			cached_name(rules, role, record, name_function, number_at(role, 1, record));
	return true;
}

/* A longjmp and the kernel's limit of 64 pending returns both leave calls without one. */
static bool read_probe(struct span_rules *rules, const struct role *role,
		       const struct record *record, struct edge *edge)
{
	(void)rules;
	edge->key.parts[1] = (uintptr_t)role->name;
	if (role->fields[0]) {
		edge->order = ORDER_STACK;
		edge->tag = number_at(role, 0, record);
	}
	return true;
}

static bool read_marker(struct span_rules *rules, const struct role *role,
			const struct record *record, struct edge *edge)
{
	struct atrace_marker marker;

	if (!atrace_parse(bytes_at(role, 0, record), &marker) || marker.type == ATRACE_INSTANT)
		return false;
	if (marker.type != ATRACE_END)
		edge->name = intern_bytes(rules, marker.name);
	if (marker.type == ATRACE_END || marker.type == ATRACE_FINISH)
		edge->type = EDGE_END;
	if (marker.type == ATRACE_COUNTER) {
		edge->type = EDGE_COUNTER;
		edge->key.parts[0] = (uint64_t)marker.pid;
		edge->tag = (uint64_t)marker.value;
	} else if (marker.type == ATRACE_START || marker.type == ATRACE_FINISH) {
		uint64_t pid_and_name = (uint64_t)marker.pid << 32 | interned_index(edge->name);

		edge->owner = SPAN_OF_NOBODY;
		edge->key = (struct span_key){&role->family->async,
					      {pid_and_name, (uint64_t)marker.value}};
	}
	return true;
}

static bool read_custom(struct span_rules *rules, const struct role *role,
			const struct record *record, struct edge *edge)
{
	const struct field *key = role->fields[0];

	if (!rules->custom->from_key)
		return true;
	edge->owner = SPAN_OF_NOBODY;
	if (!key)
		edge->key.parts[0] = (uint64_t)record->cpu;
	else if (key->kind == FIELD_NUMBER)
		edge->key.parts[0] = field_number(key, record->payload);
	else
		edge->key.parts[0] = hash_bytes(field_bytes(key, record->payload));
	return true;
}

static bool has_event(const struct target *target, const char *pattern)
{
	vector_for_each(event, &target->events) {
		if (pattern && fnmatch(pattern, (*event)->name, 0) == 0)
			return true;
	}
	return false;
}

static struct family *family_of(struct span_rules *rules, const struct target *target,
				const struct rule *rule)
{
	/* The two rules for system calls are one family, since they tell of the same calls. */
	uint64_t key = (uintptr_t)(rule->kind == SPAN_SYSCALL ? table : rule) << 16 ^ target->index;
	struct family *family = map_get(&rules->families, key);

	if (!family) {
		family = NEW(struct family);
		for (enum edge_type type = 0; type < EDGE_TYPE_COUNT; type++)
			family->has_event[type] = has_event(target, rule->events[type]);
		map_put(&rules->families, key, family);
	}
	return family;
}

static struct role *add_role(struct span_rules *rules, struct event_roles *roles,
			     const struct record *record, const struct rule *rule,
			     enum edge_type type)
{
	struct role *role = &roles->roles[roles->count++];

	*role = (struct role){rule, type, .family = family_of(rules, record->target, rule)};
	for (size_t i = 0; i < MAX_FIELDS && rule->fields[i]; i++)
		role->fields[i] = format_field(record->event->format, rule->fields[i]);
	return role;
}

static const struct rule *find_rule(const struct event *event, enum edge_type *type)
{
	for (const struct rule *rule = table; rule < table + ARRAY_SIZE(table); rule++) {
		for (*type = 0; *type < EDGE_TYPE_COUNT && rule->events[*type]; ++*type) {
			if (fnmatch(rule->events[*type], event->name, 0) == 0)
				return rule;
		}
	}
	return NULL;
}

static void bind_table(struct span_rules *rules, struct event_roles *roles,
		       const struct record *record)
{
	enum edge_type type;
	const char *name = record->event->name;
	const struct rule *rule = find_rule(record->event, &type);

	if (!rule || !(rules->kinds & 1U << rule->kind))
		return;
	struct role *role = add_role(rules, roles, record, rule, type);
	const char *pattern = rule->events[type], *star = strchr(pattern, '*');

	/* What the star stands for names the span. */
	if (star)
		role->name = intern(&rules->names, name + (star - pattern),
				    strlen(name) - (strlen(pattern) - 1));
}

static bool is_probe(const struct event *event, bool on_return)
{
	return event->format &&
	       format_field(event->format, on_return ? "__probe_ret_ip" : "__probe_ip");
}

/* By the names that we and perf give: "f" and "f__return", or "f_2" and "f__return_2". */
static bool is_return_of(const struct event *leave, const struct event *enter)
{
	const char *suffix = strstr(leave->name, RETURN_SUFFIX);
	size_t stem = suffix ? (size_t)(suffix - leave->name) : 0;

	return suffix && strncmp(leave->name, enter->name, stem) == 0 &&
	       strcmp(suffix + strlen(RETURN_SUFFIX), enter->name + stem) == 0 &&
	       is_probe(leave, true) && is_probe(enter, false);
}

static void bind_probe(struct span_rules *rules, struct event_roles *roles,
		       const struct record *record)
{
	const struct event *event = record->event;
	bool returns = is_probe(event, true);

	vector_for_each(other, &record->target->events) {
		const struct event *enter = returns ? *other : event;

		if (is_return_of(returns ? event : *other, enter)) {
			add_role(rules, roles, record, &probe_rule, returns ? EDGE_END : EDGE_BEGIN)
				->name = intern_text(&rules->names, enter->format->name);
			return;
		}
	}
}

static void bind_custom(struct span_rules *rules, struct event_roles *roles,
			const struct record *record, enum edge_type type)
{
	const struct custom_rule *custom = rules->custom;
	const char *key = type == EDGE_BEGIN ? custom->from_key : custom->to_key;
	const struct field *field = key ? format_field(record->event->format, key) : NULL;

	if (!event_has_name(record->event, type == EDGE_BEGIN ? custom->from : custom->to) ||
	    (key && !field && strcmp(key, "cpu") != 0))
		return;
	AUTO_FREE char *name = format_text("%s -> %s", custom->from, custom->to);
	struct role *role = add_role(rules, roles, record, &custom_rule, type);

	role->name = intern_text(&rules->names, name);
	role->fields[0] = field;
}

static struct event_roles *bind_event(struct span_rules *rules, const struct record *record)
{
	struct event_roles *roles = NEW(struct event_roles);

	bind_table(rules, roles, record);
	if (!roles->count && rules->kinds & 1U << SPAN_FUNCTION)
		bind_probe(rules, roles, record);
	if (rules->custom && rules->kinds & 1U << SPAN_CUSTOM) {
		bind_custom(rules, roles, record, EDGE_END);
		bind_custom(rules, roles, record, EDGE_BEGIN);
	}
	return roles;
}

bool span_rules_know(const struct event *event)
{
	enum edge_type type;

	return event->format &&
	       (find_rule(event, &type) || is_probe(event, false) || is_probe(event, true));
}

void span_rules_add_events(struct buffer *out, enum span_kind kind)
{
	for (const struct rule *rule = table; rule < table + ARRAY_SIZE(table); rule++) {
		if (rule->kind != kind || rule->read == read_named_syscall)
			continue;
		for (enum edge_type type = 0; type < EDGE_TYPE_COUNT && rule->events[type]; type++)
			buffer_printf(out, "%s%s%s", out->size ? "," : "", rule->events[type],
				      type != EDGE_BEGIN && type != EDGE_QUEUE ? "/call-graph=no/"
									       : "");
	}
}

/* Every CPU's idle task has the id 0. */
static inline uint64_t owner_of(enum span_owner owner, const struct record *record)
{
	if (owner == SPAN_OF_THREAD && record->tid > 0)
		return (uint64_t)record->tid;
	return ~(uint64_t)(uint32_t)record->cpu;
}

size_t span_rules_read(struct span_rules *rules, const struct record *record,
		       struct edge edges[MAX_EDGES])
{
	struct event_roles **roles = vector_slot(&rules->by_event, record->event->index);
	size_t count = 0;

	if (!*roles)
		*roles = bind_event(rules, record);
	for (size_t i = 0; i < (*roles)->count; i++) {
		const struct role *role = &(*roles)->roles[i];
		const struct rule *rule = role->rule;

		edges[count] = (struct edge){role->type,
					     rule->kind,
					     rule->owner,
					     rule->order,
					     {role->family, {owner_of(rule->owner, record)}},
					     .name = role->name};
		count += rule->read(rules, role, record, &edges[count]);
	}
	return count;
}

static void free_family(void *pointer)
{
	map_free(&((struct family *)pointer)->names, NULL);
	free(pointer);
}

void span_rules_free(struct span_rules *rules)
{
	vector_for_each(roles, &rules->by_event)
		free(*roles);
	vector_free(&rules->by_event);
	map_free(&rules->families, free_family);
	interner_free(&rules->names);
}
