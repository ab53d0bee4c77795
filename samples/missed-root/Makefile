LLC = llc-22
OBJCOPY = objcopy

program: pair.o collector.c
	$(CC) -g -no-pie -fno-omit-frame-pointer $^ -o $@

# LLVM keeps the symbol of its table local.
pair.o: pair.ll
	$(LLC) -O2 -filetype=obj $< -o $@
	$(OBJCOPY) --globalize-symbol=__LLVM_StackMaps $@
