# How any C file is compiled, for every build variant.

ifeq ($(origin CC),default)
CC := $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,cc)
endif
CCACHE ?= $(shell command -v ccache)
PKG_CONFIG ?= $(CROSS_COMPILE)pkg-config
# Debian's Python packages are visible only to Debian's own interpreter.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

GENERATED := $(O)/generated
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# Newer nanopb installs its headers in a folder of their own.
NANOPB_CFLAGS := $(addprefix -idirafter , \
	$(wildcard $(shell $(CC) -print-sysroot 2>/dev/null)/usr/include/nanopb))
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 $(WARNINGS) -I. -I$(GENERATED) \
	$(NANOPB_CFLAGS) -ffunction-sections -fdata-sections -ffile-prefix-map=$(CURDIR)=.
BASE_LDFLAGS := -Wl,--gc-sections -Wl,--as-needed

show = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-6s %s\n' $1 $@;)) mkdir -p $(@D);
find = $(sort $(if $(wildcard $1),$(shell find $(wildcard $1) -type f $2)))
quote = '$(subst ','\'',$1)'

# Writes a command's output to $@ only when it differs, so that dependents rebuild only then.
update = @mkdir -p $(@D); { $1; } > $@.$$$$ && { cmp -s $@.$$$$ $@ && rm $@.$$$$ || mv $@.$$$$ $@; }

# $(call compile_rules,DIR,VARIABLE,HEADERS): DIR/x.o from x.c, with the command in VARIABLE.
define compile_rules
$1/flags: FORCE
	$$(call update,echo $$(call quote,$$($2)))
$1/%.o: %.c $1/flags | $3
	$$(call show,CC) $$(CCACHE) $$($2) $$(OBJECT_CFLAGS) -MMD -MP -c -o $$@ $$<
$1/%.o: $$(GENERATED)/%.c $1/flags | $3
	$$(call show,CC) $$(CCACHE) $$($2) -MMD -MP -c -o $$@ $$<
-include $$(call find,$1,-name '*.d')
endef

# $(call archive_rules,ARCHIVE,OBJECTS). The list makes a deleted source leave the archive.
define archive_rules
$1.list: FORCE
	$$(call update,echo $2)
$1: $2 $1.list
	$$(call show,AR) rm -f $$@; $$(AR) rcsTP $$@ $$(filter %.o,$$^)
endef
