package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;

/** A C function, with its name for error messages. {@link Scratch} calls those whose errno matters. */
record NativeFunction(String name, MemorySegment address) {
    static NativeFunction find(SymbolLookup library, String name) {
        return new NativeFunction(name, library.findOrThrow(name));
    }

    /** Names a function that a provider has put in a table. */
    static NativeFunction at(String name, long address) {
        return new NativeFunction(name, MemorySegment.ofAddress(address));
    }

    /** Calls it and discards errno. */
    long call(long a, long b, long c) {
        return Downcalls.lean(address, a, b, c);
    }

    long call(long a) {
        return call(a, 0, 0);
    }

    /** Checks the result of a function that returns its error number. */
    void checkReturned(long result) throws FabricException {
        if ((int) result != 0) {
            throw new FabricException(name, errorNumber((int) result));
        }
    }

    /** Normalises a returned error: siw negates it, and a few providers return a bare -1, which is not EPERM. */
    static int errorNumber(int result) {
        return result == -1 ? Errno.EIO : Math.abs(result);
    }
}
