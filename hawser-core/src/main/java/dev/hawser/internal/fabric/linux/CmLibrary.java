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
 * <p>So a change in the devices makes the library look again, upon which it drops the contexts of those that went. And
 * with the last channel it is unloaded, which leaves its contexts to be closed here. The library's list of contexts is
 * held throughout, since that keeps it from freeing one unnoticed.
 */
final class CmLibrary {
    static final CmLibrary PROCESS = new CmLibrary();

    private @Nullable LibRdmacm loaded;
    private int channels;
    private long contexts;
    private List<String> devices = List.of();

    private CmLibrary() {}

    /** Each call that returns is paired with one of {@link #release}. */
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

    /** To be told each reading of the device list. */
    synchronized void notice(List<String> present) {
        if (loaded != null && !present.equals(devices)) {
            rescan(loaded);
        }
        devices = present;
    }

    /** With no device left the library gives no list and drops nothing, so the old list stays true. */
    private void rescan(LibRdmacm lib) {
        long fresh = lib.getDevices.call(0);
        if (fresh != 0) {
            if (contexts != 0) {
                lib.freeDevices.call(contexts);
            }
            contexts = fresh;
        }
    }

    /** The library never closes its socket to that daemon, so each unloading would leak one. */
    private static boolean mayTalkToIbacm() {
        return Stream.of("/run/ibacm-unix.sock", "/run/ibacm.port")
                .map(Path::of)
                .anyMatch(Files::exists);
    }
}
