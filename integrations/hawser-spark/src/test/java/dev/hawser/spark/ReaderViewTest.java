package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.MethodRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.spark.storage.BlockManager;
import org.junit.jupiter.api.Test;

class ReaderViewTest {
    @Test
    void itHasEveryMethodThatSparksReaderCalls() throws Exception {
        Set<String> called = new TreeSet<>();
        try (JarFile jar = new JarFile(new File(BlockManager.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI()))) {
            for (JarEntry entry : jar.stream()
                    .filter(
                            each -> each.getName()
                                    .matches(
                                            ".*/(BlockStoreShuffleReader|ShuffleBlockFetcherIterator|PushBasedFetchHelper).*class"))
                    .toList()) {
                for (PoolEntry constant : ClassFile.of()
                        .parse(jar.getInputStream(entry).readAllBytes())
                        .constantPool()) {
                    if (constant instanceof MethodRefEntry method
                            && method.owner().asInternalName().endsWith("/BlockManager")) {
                        called.add(method.name().stringValue());
                    }
                }
            }
        }
        assertThat(Arrays.stream(ReaderView.class.getMethods())
                        .filter(method -> method.getDeclaringClass() == ReaderView.class)
                        .map(Method::getName))
                .containsExactlyInAnyOrderElementsOf(called);
    }
}
