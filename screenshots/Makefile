# Remakes the pictures in this folder. The programs are built in a scratch folder, whose path shows in them.
BIN ?= $(abspath ../target/release)
WORK ?= /tmp/tatin-screenshots
TATIN = $(BIN)/tatin

all:
	rm -rf $(WORK)/shapes $(WORK)/launcher && mkdir -p $(WORK) && cp -r ../samples/shapes ../samples/launcher $(WORK)
	$(BIN)/tartc build $(WORK)/shapes/Main.tart --stages -o $(WORK)/shapes/shapes
	$(TATIN) $(WORK)/shapes/Main.tart --goto Main.tart:23 --screenshot overview.png
	$(TATIN) $(WORK)/shapes/shapes --goto Main.tart:16:25 --view ast --theme light --screenshot tree.png
	$(TATIN) $(WORK)/shapes/shapes --goto Main.tart:42 --view roots --screenshot roots.png
	$(TATIN) $(WORK)/shapes/shapes --goto Main.tart:41:9 --view dwarf --screenshot dwarf.png

	$(TATIN) /usr/bin/python3.11d --goto listobject.c:1277 --view cfg --screenshot graph.png
	$(TATIN) /usr/bin/python3.11d --goto _ts --view type --screenshot type.png
	$(TATIN) /usr/bin/python3.11d --goto PyLong_Type --view bytes --screenshot bytes.png

	$(MAKE) -C $(WORK)/launcher clean primes TATIN=$(TATIN) COMPILER=clang-22 CFLAGS="-g -O1"
	$(TATIN) $(WORK)/launcher/primes --goto sieve.c:16:9 --view code --screenshot variable.png
	cd $(WORK)/launcher && cp primes before && sed -i 's/multiple += prime/multiple += prime == 2 ? 2 : 2 * prime/' sieve.c
	$(TATIN) $(WORK)/launcher/primes --goto sieve.c:5 --view sync --screenshot sync.png
	$(MAKE) -C $(WORK)/launcher TATIN=$(TATIN) COMPILER=clang-22 CFLAGS="-g -O1"
	$(TATIN) $(WORK)/launcher/primes --against $(WORK)/launcher/before --goto sieve --view diff --screenshot diff.png

	rm -rf $(WORK)/missed-root && cp -r ../samples/missed-root $(WORK) && $(MAKE) -B -C $(WORK)/missed-root
	$(TATIN) $(WORK)/missed-root/program --goto pair --view findings --screenshot findings.png
