package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.netty.HawserChannel;
import io.netty.util.Version;
import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassModel;
import java.lang.classfile.constantpool.ClassEntry;
import java.lang.classfile.constantpool.MemberRefEntry;
import java.lang.classfile.constantpool.PoolEntry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The POM runs this, and the channels' tests, with the oldest Netty that the docs name in place of the build's. */
class OnOldestNetty {
    private static final Path MODULE = Path.of("");

    @Test
    void thisIsTheVersionThatTheDocsName() throws IOException {
        assertThat(Version.identify().values())
                .isNotEmpty()
                .extracting(Version::artifactVersion)
                .containsOnly("4.2.0.Final");
        assertThat(Files.readString(MODULE.resolve("README.md"))).contains("Netty 4.2.0 and later");
    }

    /** This also covers the code that no test reaches. */
    @Test
    void theTransportUsesNothingNewerButWhatItLooksForFirst() throws IOException {
        Set<String> missing = new HashSet<>();
        try (Stream<Path> files = Files.list(MODULE.resolve("target/classes/dev/hawser/netty"))) {
            for (Path file : files.toList()) {
                for (PoolEntry entry : ClassFile.of().parse(file).constantPool()) {
                    if (entry instanceof MemberRefEntry member
                            && member.owner().asInternalName().matches("(io/netty|dev/hawser/netty)/.*")
                            && !has(member.owner(), member)) {
                        missing.add(member.name().stringValue());
                    }
                }
            }
        }
        assertThat(missing).containsExactlyInAnyOrder("shouldReportActiveIoTime", "reportActiveIoTime");
    }

    private static boolean has(ClassEntry type, MemberRefEntry member) {
        ClassModel model;
        try (var in = HawserChannel.class.getResourceAsStream("/" + type.asInternalName() + ".class")) {
            assertThat(in).as(type.asInternalName()).isNotNull();
            model = ClassFile.of().parse(in.readAllBytes());
        } catch (IOException e) {
            throw new AssertionError(e);
        }
        return Stream.concat(
                                model.methods().stream().map(m -> m.methodName() + " " + m.methodType()),
                                model.fields().stream().map(f -> f.fieldName() + " " + f.fieldType()))
                        .anyMatch((member.name() + " " + member.type())::equals)
                || Stream.concat(model.superclass().stream(), model.interfaces().stream())
                        .anyMatch(parent -> has(parent, member));
    }
}
