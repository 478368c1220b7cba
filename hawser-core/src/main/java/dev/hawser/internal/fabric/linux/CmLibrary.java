package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The process's use of librdmacm, which opens a context on each device and has no call to close one. Left alone, those
 * contexts outlive every node, and deleting a software device waits for them for ever.
 *
 * <p>So when the device list changes, this class makes the library scan again, which drops the contexts of removed
 * devices. When the last channel closes, this class unloads the library and closes the remaining contexts itself.
 * It holds the list from {@code rdma_get_devices} throughout, because that keeps the library from freeing a
 * context unnoticed.
 */
final class CmLibrary {
    static final CmLibrary PROCESS = new CmLibrary();

    private @Nullable LibRdmacm loaded;
    private int channels;
    private long contexts;
    private List<String> devices = List.of();

    private CmLibrary() {}

    /** Loads the library if necessary. Each successful call must be paired with a {@link #release}. */
    synchronized LibRdmacm acquire() throws FabricException {
        if (loaded == null) {
            loaded = LibRdmacm.load();
            rescan(loaded);
        }
        channels++;
        return loaded;
    }

    synchronized void release(LibIbverbs verbs) {
        if (--channels > 0 || loaded == null || mayTalkToIbacm()) {
            return;
        }
        rescan(loaded);
        if (loaded.unload()) {
            loaded = null;
            for (long slot = contexts; slot != 0 && Raw.LONG.get(slot) != 0; slot += Long.BYTES) {
                verbs.closeDevice.call(Raw.LONG.get(slot));
            }
            LibC.FREE.call(contexts);
            contexts = 0;
        }
    }

    /** Call this with every reading of the device list. It makes the library scan again if the list has changed. */
    synchronized void notice(List<String> present) {
        if (loaded != null && !present.equals(devices)) {
            rescan(loaded);
        }
        devices = present;
    }

    /** With no device left the library returns no list and drops no context, so the old list stays valid. */
    private void rescan(LibRdmacm lib) {
        long fresh = lib.getDevices.call(0);
        if (fresh != 0) {
            if (contexts != 0) {
                lib.freeDevices.call(contexts);
            }
            contexts = fresh;
        }
    }

    /** The library never closes its socket to the ibacm daemon, so each unloading would leak one. */
    private static boolean mayTalkToIbacm() {
        return Stream.of("/run/ibacm-unix.sock", "/run/ibacm.port")
                .map(Path::of)
                .anyMatch(Files::exists);
    }
}
