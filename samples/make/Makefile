TARTC ?= tartc
LIBRARY_OBJECTS := $(patsubst %.tart,build/%.o,$(wildcard lib/units/*.tart))

build/main: build/app/Main.o build/units.a
	$(TARTC) build $^ -o $@

build/units.a: $(LIBRARY_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

# Compiling a module needs only the sources of the others, so objects may be built in any order.
build/%.o: %.tart
	mkdir -p $(@D)
	$(TARTC) compile $< -I lib -o $@ --depfile $(@:.o=.d)

-include $(LIBRARY_OBJECTS:.o=.d) build/app/Main.d
