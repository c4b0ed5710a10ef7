// Asks the transpile that built this program for what it left until now. transpile/programs/helper.py answers.
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "device.h"

extern "C" char** environ;

namespace transpile {
namespace {

// One process serves all questions, so that it reads each file once. It ends when this one does, or when it is idle.
class Helper {
public:
    explicit Helper(const Manifest& manifest) {
        std::vector<const char*> words;
        for (const std::string& word : manifest.helper_command) words.push_back(word.c_str());
        words.push_back(nullptr);
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) throw Unsupported{"cannot open a socket to transpile"};
        for (int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        if (posix_spawn(&child, words[0], &actions, nullptr, const_cast<char**>(words.data()), environ)) child = 0;
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        replies = fdopen(ends[0], "rb");
    }

    ~Helper() {
        fclose(replies);
        while (child && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {}
    }

    // False if the process has ended.
    bool ask(const std::string& question, std::string& answer) {
        for (size_t sent = 0; sent < question.size();) {
            const ssize_t size = send(fileno(replies), &question[sent], question.size() - sent, MSG_NOSIGNAL);
            if (size < 0 && errno != EINTR) return false;
            sent += size < 0 ? 0 : size;
        }
        std::string head;
        for (int byte; (byte = next_byte()); head += char(byte))
            if (byte == EOF) return false;
        answer.resize(strtoul(&head[1], nullptr, 10));
        for (char& byte : answer) byte = char(next_byte());
        if (head[0] == '-') throw Unsupported{answer};
        return !feof(replies) && !ferror(replies);
    }

private:
    int next_byte() {
        int byte;
        while ((byte = getc(replies)) == EOF && !feof(replies) && errno == EINTR) clearerr(replies);
        return byte;
    }

    pid_t child = 0;
    FILE* replies;
};

bool read_file(const std::string& path, std::string& contents) {
    FILE* file = fopen(path.c_str(), "rb");
    if (!file) return false;
    char piece[1 << 16];
    while (const size_t size = fread(piece, 1, sizeof piece, file)) contents.append(piece, size);
    fclose(file);
    return true;
}

}  // namespace

std::string ask_transpile(const Manifest& manifest, const std::string& task, const std::string& subject) {
    static Helper* helper;
    const std::string cached = manifest.cache + "/" + manifest.digest + "." + task;
    const std::string question = task + '\0' + subject + '\0' + cached + '\0';
    std::string answer;
    if (read_file(cached, answer) || (helper && helper->ask(question, answer))) return answer;
    delete std::exchange(helper, nullptr);
    if ((helper = new Helper(manifest))->ask(question, answer)) return answer;
    throw Unsupported{"to run " + manifest.source + " here, the program needs the transpile that built it, which did not answer"};
}

}  // namespace transpile
