/* Finds the vmlinux of a target's kernel. */
#pragma once

#include "host/images/image.h"

struct wanted_image vmlinux_wanted(const tw_Target *target);
/* Gives a new image its files. Without a build-id they must agree with kallsyms, if there is one.
 */
void vmlinux_search(struct image *image, struct wanted_image wanted, struct kallsyms *kallsyms);
