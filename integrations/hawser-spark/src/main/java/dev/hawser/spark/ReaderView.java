package dev.hawser.spark;

import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.MergedBlockMeta;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.storage.HostLocalDirManager;
import org.apache.spark.storage.ShuffleMergedBlockId;
import org.objenesis.ObjenesisHelper;
import scala.collection.immutable.Seq;

/**
 * The block manager as Spark's reader sees it: the real one, but for its client. The reader takes its client from nowhere else, and this way all of it stays Spark's. A test checks that it calls no other method.
 */
final class ReaderView extends BlockManager {
    private BlockManager real;
    private BlockStoreClient client;

    /** Never runs, since a block manager's constructor makes folders and starts threads. */
    @SuppressWarnings("NullAway")
    private ReaderView() {
        super(null, null, null, null, null, null, null, null, null, null, null);
    }

    static BlockManager of(BlockManager real, BlockStoreClient client) {
        ReaderView view = ObjenesisHelper.newInstance(ReaderView.class);
        view.real = real;
        view.client = client;
        return view;
    }

    @Override
    public BlockStoreClient blockStoreClient() {
        return client;
    }

    @Override
    public BlockManagerId blockManagerId() {
        return real.blockManagerId();
    }

    @Override
    public DiskBlockManager diskBlockManager() {
        return real.diskBlockManager();
    }

    @Override
    public boolean externalShuffleServiceEnabled() {
        return real.externalShuffleServiceEnabled();
    }

    @Override
    public int externalShuffleServicePort() {
        return real.externalShuffleServicePort();
    }

    @Override
    public scala.Option<HostLocalDirManager> hostLocalDirManager() {
        return real.hostLocalDirManager();
    }

    @Override
    public ManagedBuffer getLocalBlockData(BlockId block) {
        return real.getLocalBlockData(block);
    }

    @Override
    public ManagedBuffer getHostLocalShuffleData(BlockId block, String[] folders) {
        return real.getHostLocalShuffleData(block, folders);
    }

    @Override
    public Seq<ManagedBuffer> getLocalMergedBlockData(ShuffleMergedBlockId block, String[] folders) {
        return real.getLocalMergedBlockData(block, folders);
    }

    @Override
    public MergedBlockMeta getLocalMergedBlockMeta(ShuffleMergedBlockId block, String[] folders) {
        return real.getLocalMergedBlockMeta(block, folders);
    }
}
