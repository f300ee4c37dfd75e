import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.storm.LocalCluster;
import org.apache.storm.generated.StormTopology;
import org.apache.storm.utils.Utils;

/** Runs a topology in LocalCluster until standard input closes. Arguments: name, Thrift file, JSON configuration. */
public class RunLocally {
    public static void main(String[] arguments) throws Exception {
        StormTopology topology = Utils.thriftDeserialize(StormTopology.class, Files.readAllBytes(Path.of(arguments[1])));
        Map<String, Object> config = Utils.parseJson(Files.readString(Path.of(arguments[2])));
        new LocalCluster().submitTopology(arguments[0], config, topology);
        System.err.println("The topology is running in LocalCluster; Ctrl-C stops it.");
        System.in.readAllBytes();
        // Nothing is acked before it is stored, so there is nothing to finish.
        ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
        Runtime.getRuntime().halt(0);
    }
}
