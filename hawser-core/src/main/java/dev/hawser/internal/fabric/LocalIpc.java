package dev.hawser.internal.fabric;

/**
 * What two processes on one host need to share memory: Unix sockets, and memory that can be passed over them.
 * Thread-safe.
 *
 * <p>A socket's address is a folder and a name. With an empty folder the name is abstract: it has no file, and only
 * processes in the same network namespace can reach it.
 */
public interface LocalIpc {
    /** Listens at a new address. Closing the listener removes its file. */
    LocalListener listen(String folder, String name) throws FabricException;

    /** Connects at once, or fails. */
    LocalSocket connect(String folder, String name) throws FabricException;

    /** Removes the file that a killed listener has left in a folder, if it is there. */
    void remove(String folder, String name);

    /**
     * Allocates zeroed memory that {@link LocalSocket#send} can pass on. All its pages exist from the start, and nobody
     * can change its size.
     */
    SharedMemory allocate(int bytes) throws FabricException;
}
