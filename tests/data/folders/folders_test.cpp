// Which folders are splits and classes, and which files are pictures. Each picture is one pixel,
// whose value is the label that it should get.
#include <algorithm>

#include "base/files.h"
#include "tests/data/fixtures.h"
#include "tests/data/png_files.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class Folders : public testing::Test {
protected:
    void add(const std::string& place, int value) {
        scratch.write(settings.path / place / fmt::format("{}.png", ++files),
                      plain_png(static_cast<char>(value)));
    }
    void link(const std::string& place, const std::string& target) {
        fs::create_symlink(target, settings.path / place);
    }
    void start_again() { settings.path = scratch.path() / fmt::format("set{}", ++files); }

    Dataset load(Split split = Split::test) {
        return load_dataset(settings, {.split = split, .inputs = {{1, 1, 1, 1}}, .classes = model});
    }
    std::vector<float> pixels(Split split) { return everything_in(load(split)).inputs[0].values; }
    std::string fault(Split split = Split::test) {
        return error_of([&] { load(split); });
    }
    void expect_right_labels(std::size_t count, Split split = Split::test) {
        const Batch batch = everything_in(load(split));
        EXPECT_EQ(batch.labels.size(), count);
        EXPECT_THAT(batch.inputs[0].values, ElementsAreArray(batch.labels));
    }

    ScratchFolder scratch;
    DataSettings settings{DataFormat::folder, scratch.path() / "set", unscaled};
    ModelClasses model;
    int files = 0;
};

TEST_F(Folders, AnyNumberedFoldersKeepTheirNumbers) {
    Random random(1);
    for (int round = 0; round < 20; ++round) {
        start_again();
        model = {43};
        std::vector<std::int64_t> numbers = epoch_order(43, random.branch(round));
        numbers.resize(1 + random.below(6));
        for (const std::int64_t number : numbers)
            add(fmt::format("test/{:0{}}", number, round % 2 == 0 ? 1 : 5), number);
        expect_right_labels(numbers.size());
    }
}

TEST_F(Folders, NumbersPastTheClassesAreRefusedOrLearntAsNames) {
    for (const int number : {1, 2, 3}) add(fmt::format("test/{}", number), number - 1);
    model = {3};
    EXPECT_THAT(fault(), HasSubstr("data.classes: {1: 0, 2: 1, 3: 2}"));
    settings.classes = {{1, 0}, {2, 1}, {3, 2}};
    expect_right_labels(3);

    settings.classes.clear();
    model.names = names_to_learn(settings, {3, {}, true});
    EXPECT_THAT(model.names, ElementsAre("1", "2", "3"));
    fs::remove_all(settings.path / "test/3");
    expect_right_labels(2);
    add("test/4", 2);
    EXPECT_THAT(fault(), HasSubstr("data.classes: {4: 2, 1: 0, 2: 1}"));
}

TEST_F(Folders, AnySubsetOfAModelsNamesIsMatchedInItsOrder) {
    Random random(2);
    model = {8, {"bag", "Coat", "dress", "7", "sandal", "shirt", "train", "Zebra"}};
    for (int round = 0; round < 20; ++round) {
        start_again();
        random.shuffle(model.names);
        std::vector<std::int64_t> classes = epoch_order(8, random.branch(round));
        classes.resize(1 + random.below(8));
        for (const std::int64_t number : classes) add("val/" + model.names[number], number);
        expect_right_labels(classes.size());
    }
}

TEST_F(Folders, NamesMatchAsFileSystemsSpellThemUnlessThatLeavesADoubt) {
    model = {6, {"T-shirt/top", "caf\u00e9", "Ankle boot", "a", "A", recordable_name("\xe9t\xe9")}};
    add("test/t-shirt_top", 0);
    add("test/CAFE\u0301", 1);
    add("test/ankle_boot", 2);
    add("test/A", 4);
    add("test/\xe9t\xe9", 5);
    expect_right_labels(5);
    add("test/Ankle-Boot", 2);
    EXPECT_THAT(fault(), HasSubstr("the model has no class of this name"));
    EXPECT_EQ(split_class_names(join_class_names({"a\nb", "", "c"})),
              (std::vector<std::string>{"a\\x0ab", "", "c"}));
}

TEST_F(Folders, ARenamedClassIsRefusedUntilItsNumberIsGiven) {
    model = {3, {"bag", "coat", "shirt"}};
    add("test/bag", 0);
    add("test/anorak", 1);
    add("test/shirt", 2);
    EXPECT_THAT(fault(), AllOf(HasSubstr("test/anorak: the model has no class"),
                               HasSubstr("data.classes: {'anorak': 1}")));
    EXPECT_THAT(names_to_learn(settings, model), IsEmpty());
    settings.named_classes = {{"anorak", 1}};
    expect_right_labels(3);
    EXPECT_THAT(names_to_learn(settings, model), ElementsAre("bag", "anorak", "shirt"));
}

TEST_F(Folders, AModelWithNoNamesNeedsAFolderForEachClass) {
    model = {3};
    for (const std::string split : {"train", "test"}) {
        add(split + "/bag", 0);
        add(split + "/shirt", 2);
    }
    EXPECT_THAT(fault(), HasSubstr("has 2 class folders, and the model has 3 classes"));
    EXPECT_THAT(error_of([&] { names_to_learn(settings, model); }), HasSubstr("2 class folders"));
    settings.named_classes = {{"bag", 0}, {"shirt", 2}};
    expect_right_labels(2);
    settings.named_classes.clear();
    make_folder(settings.path / "train/coat");
    expect_right_labels(2);
}

TEST_F(Folders, SplitsAreKnownByTheirUsualNames) {
    model = {2};
    for (const auto& [train, test] : std::vector<std::pair<std::string, std::string>>{
             {"Training", "Testing"},
             {"train", "eval"},
             {"TRAIN", "dev"},
             {"training_set", "test_set"},
             {"trainset", "testset"},
             {"TrainImages", "ValidationImages"},
             {"seg_train/seg_train", "seg_test/seg_test"},
             {"train2017", "val2017"},
             {"train", "test data"},
             {"images/train", "images/val"}}) {
        start_again();
        add(train + "/cat", 0);
        add(train + "/dog", 1);
        add(test + "/dog", 1);
        expect_right_labels(2, Split::train);
        expect_right_labels(1);
        settings.format = DataFormat::images;
        EXPECT_THAT(pixels(Split::train), ElementsAre(0, 1)) << train;
        EXPECT_THAT(pixels(Split::test), ElementsAre(1)) << test;
        settings.format = DataFormat::folder;
    }
}

TEST_F(Folders, SplitsMayBeInsideTheClasses) {
    add("cat/train", 0);
    add("cat/test", 0);
    add("dog/train", 1);
    add("dog/train", 1);
    add("dog/val", 1);
    expect_right_labels(3, Split::train);
    expect_right_labels(2);
    add("owl", 2);
    EXPECT_THAT(fault(), HasSubstr("owl: has no train/ and test/"));
}

TEST_F(Folders, SplitsUnderOtherNamesAreNotTakenForClasses) {
    model = {2};
    for (const auto& [first, second] : std::vector<std::pair<std::string, std::string>>{
             {"apprentissage", "essai"}, {"0", "1"}, {"train", "rest"}, {"train1", "train2"}}) {
        start_again();
        for (const char* inner : {"/cat", "/dog"}) {
            add(first + inner, std::min(first, second) == first ? 0 : 1);
            add(second + inner, std::min(first, second) == first ? 1 : 0);
        }
        EXPECT_THAT(fault(), HasSubstr("name the splits train/ and test/")) << first;
        EXPECT_THAT(error_of([&] {
                        names_to_learn(settings, {2, {}, true});
                    }),
                    HasSubstr("name the splits"));
    }
    settings.sorted_classes = true;
    expect_right_labels(3, Split::train);
}

TEST_F(Folders, ClassesMayBeNamedLikeSplitsAndHoldLikeFolders) {
    model = {3};
    add("bullet_train/images", 0);
    add("oval/images", 1);
    add("test_tube/images", 2);
    expect_right_labels(2, Split::train);
}

TEST_F(Folders, YoloLayoutsHaveTheirOwnTestSplit) {
    settings.format = DataFormat::images;
    for (const auto& [train, test, labels] :
         {std::array{"images/train", "images/val", "labels/train/1.txt"},
          std::array{"train/images", "valid/images", "train/labels/1.txt"}}) {
        start_again();
        add(train, 1);
        add(train, 2);
        add(test, 3);
        add(test, 4);
        scratch.write(settings.path / labels, "0 0.5 0.5 1 1\n");
        scratch.write(settings.path / "data.yaml", "nc: 1\n");
        EXPECT_THAT(pixels(Split::train), ElementsAre(1, 2));
        EXPECT_THAT(pixels(Split::test), ElementsAre(3, 4));
        EXPECT_THAT(load().warnings(), IsEmpty());
    }
}

TEST_F(Folders, PicturesOutsideTheClassesOrSplitsAreNamed) {
    for (const std::string split : {"train", "val", "test"}) {
        add(split + "/cat", 0);
        add(split + "/dog", 1);
    }
    EXPECT_THAT(load().warnings(), IsEmpty());
    add("more/cat", 0);
    EXPECT_THAT(load().warnings(), ElementsAre(HasSubstr("the pictures of more are not used")));
    add("test", 0);
    EXPECT_THAT(fault(), HasSubstr("test/8.png: lies beside the folders of the classes"));
}

TEST_F(Folders, FilesThatMayBePicturesAreRefusedAndOthersPassedOver) {
    add("test/cat", 0);
    add("test/dog", 1);
    const std::string binary = "\0\0\2\0 values"s;
    for (const char* name : {"Thumbs.db", "all.zip", "1.npy"})
        scratch.write(settings.path / "test/cat" / name, binary);
    scratch.write(settings.path / "test/cat/README", "BMW and other cars, from a dealer's site\n");
    expect_right_labels(2);
    for (const char* name :
         {"1.tga", "a.dcm", "a.SVG", "IM0001", "a.unheard", "a.nii.gz", "a.npy"}) {
        const fs::path file = scratch.write(settings.path / "test/cat" / name, binary);
        EXPECT_THAT(fault(), AllOf(HasSubstr(file.string()), HasSubstr("replace it with a PNG")));
        fs::remove(file);
    }
}

TEST_F(Folders, LinksThatLoopOrMixClassesOrSplitsAreRefused) {
    for (const std::string split : {"train", "test"}) {
        add(split + "/bag/deep", 0);
        add(split + "/coat", 1);
    }
    for (const auto& [place, target] :
         std::vector<std::pair<std::string, std::string>>{{"train/bag/up", ".."},
                                                          {"train/bag/here", "."},
                                                          {"train/bag/itself", "itself"},
                                                          {"train/bag/again", "deep"},
                                                          {"train/bag/other", "../coat"},
                                                          {"train/bag/one.png", "../coat/2.png"},
                                                          {"train/bag/leak", "../../test/bag/deep"},
                                                          {"train/bag/all", "../../test"},
                                                          {"train/bag/gone", "nowhere"},
                                                          {"train/purse", "bag"},
                                                          {"train/all", "../test"},
                                                          {"train/up", ".."},
                                                          {"train/gone", "nowhere"}}) {
        link(place, target);
        EXPECT_THAT(fault(Split::train), AllOf(HasSubstr(place), HasSubstr("link"))) << place;
        fs::remove(settings.path / place);
    }
}

TEST_F(Folders, LinksToPicturesKeptElsewhereAreFollowed) {
    add("../store/bags", 0);
    add("../store/coats", 1);
    add("../store/more", 1);
    make_folder(settings.path / "test/coat");
    link("test/bag", "../../store/bags");
    link("test/coat/a.png", "../../../store/coats/2.png");
    link("test/coat/more", "../../../store/more");
    link("train", "test");
    expect_right_labels(3);
    EXPECT_THAT(pixels(Split::train), UnorderedElementsAre(0, 1, 1));
}

}  // namespace
}  // namespace espalier
